/** Identifies a commit, so that `lacks` can tell at any later time whether a store has it. */
export interface CommitRef {
  era: number;
  writer: string;
  version: number;
}

/**
 * Which commits a store has, in a few hundred bytes. A writer is one hub's mirror. Its commits follow each other, so
 * its last stands for all of them, even if the store went back and has since passed that version by other commits.
 */
export interface History {
  /** When the store was created or last restored, in milliseconds. Commits of earlier eras were given up on purpose. */
  era: number;
  /** The latest writers of the era, each with the version of its last commit. The newest is last. */
  writers: [writer: string, version: number][];
  /** The last version of the writers that no longer fit in the list. */
  floor: number;
  /** The era began because the store had gone back in time, so what agents recorded before it may be out of date. */
  followsLoss?: boolean;
}

const listedWriters = 16;

/** The history of a store that has recorded no commit. */
export const noHistory: History = { era: 0, writers: [], floor: 0 };

export function parseHistory(text: string | null | undefined): History {
  return text ? (JSON.parse(text) as History) : noHistory;
}

/** An empty history that is later than these eras, whatever the clock says. */
export function newEra(now: number, earlier: readonly { era: number }[]): History {
  return { ...noHistory, era: Math.max(now, ...earlier.map(({ era }) => era + 1)) };
}

export function withCommit(history: History, writer: string, version: number): History {
  const { writers, floor } = history;
  const all: History['writers'] = [...writers.filter(([other]) => other !== writer), [writer, version]];
  return { ...history, writers: all.slice(-listedWriters), floor: all.at(-listedWriters - 1)?.[1] ?? floor };
}

export function latestCommit({ era, writers }: History): CommitRef | undefined {
  const last = writers.at(-1);
  return last && { era, writer: last[0], version: last[1] };
}

/** Whether a store with this history has lost the commit. A commit of an earlier era never counts as lost. */
export function lacks({ era, writers, floor }: History, commit: CommitRef): boolean {
  if (era !== commit.era) return era < commit.era;
  return commit.version > (writers.find(([writer]) => writer === commit.writer)?.[1] ?? floor);
}

/** The text is valid as a label's value. */
export function formatCommitRef({ era, writer, version }: CommitRef): string {
  return [era.toString(36), writer, version.toString(36)].join('.');
}

/** Reads the reference at the start of an untrusted text. */
export function parseCommitRef(text: string): CommitRef | undefined {
  const [, era, writer, version] = /^([0-9a-z]{1,10})\.([0-9a-f]{8})\.([0-9a-z]{1,10})(?:\.|$)/.exec(text) ?? [];
  if (!era || !writer || !version) return undefined;
  return { era: Number.parseInt(era, 36), writer, version: Number.parseInt(version, 36) };
}

/** The latest commit. An empty store's is `emptyHead`. */
export interface Head {
  commit: string;
  version: number;
  history: History;
}

export const emptyHead: Head = { commit: '', version: 0, history: noHistory };
