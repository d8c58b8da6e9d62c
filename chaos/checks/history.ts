import { wantedOn, type State } from '../changes/application.ts';

export interface Write {
  type: 'write';
  kind: string;
  state: State;
  /** `in doubt`: the reply is outstanding or lost. Such a write happens whole and before the next write, or never. */
  outcome: 'acknowledged' | 'refused' | 'in doubt';
}

/** One object on one member. */
export interface Copy {
  cluster: string;
  name: string;
}

/** A member stored this content or, if `content` is undefined, deleted the object. */
export interface Observation extends Copy {
  type: 'observation';
  content: string | undefined;
}

/** The hub reported the last acknowledged write as applied, and the members matched it. */
interface Settled {
  type: 'settled';
}

export type Entry = Write | Observation | Settled;

export function isObservationOf({ cluster, name }: Copy, entry: Entry): entry is Observation {
  return entry.type === 'observation' && entry.cluster === cluster && entry.name === name;
}

/** One application's writes and what the members stored, in order. A write is added before it is sent. */
export class History {
  readonly entries: Entry[] = [];
  readonly #times: Date[] = [];

  constructor(readonly application: string) {}

  add(entry: Entry): void {
    this.entries.push(entry);
    this.#times.push(new Date());
  }

  /** The last lines of one copy's history, up to and including the entry at `end`. */
  logOf(copy: Copy, end = this.entries.length - 1): string[] {
    return this.entries
      .slice(0, end + 1)
      .flatMap((entry, index) => {
        const line = describe(copy, entry);
        return line ? [`${this.#times[index]?.toISOString()}  ${line}`] : [];
      })
      .slice(-30);
  }
}

function describe(copy: Copy, entry: Entry): string | undefined {
  if (entry.type === 'settled') return 'settled';
  if (entry.type === 'write')
    return `asked   ${wantedOn(copy.cluster, copy.name, entry.state) ?? 'absent'} (${entry.kind}, ${entry.outcome})`;
  return isObservationOf(copy, entry) ? `stored  ${entry.content ?? 'absent'}` : undefined;
}
