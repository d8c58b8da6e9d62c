import type { Head } from './history.ts';

export interface LoggedCommit extends Head {
  parent: string;
  rows: string[];
  versions: number[];
  /** The clusters whose keys have new reports. */
  reported?: string[];
}

/** A commit up to this size is logged with its rows, so that other hubs' watches see each step. */
const loggedTextLength = 32 * 1024;

/** A larger commit is staged, and the log does not name its rows. Other hubs then read the whole catalog again. */
export const loggedRows = 50_000;

/** Gathers what the log says of one commit. Its size is bounded, however large the commit is. */
export class LogEntry {
  readonly #rows: string[] = [];
  readonly #versions: number[] = [];
  readonly #texts: string[] = [];
  readonly #reported = new Set<string>();
  #textLength = 0;

  get namesRows(): boolean {
    return this.#rows.length <= loggedRows;
  }

  /** @param text Empty for a deletion. */
  addRow(field: string, text: string, version: number): void {
    if (!this.namesRows) return;
    this.#rows.push(field);
    this.#versions.push(version);
    this.#textLength += text.length;
    if (this.#textLength <= loggedTextLength) this.#texts.push(text);
  }

  addReported(clusters: readonly string[]): void {
    for (const cluster of clusters) this.#reported.add(cluster);
  }

  /** The fields of the stream's item. */
  fields(parent: Head, head: Head): string[] {
    const named = { rows: this.#rows, versions: this.#versions, reported: [...this.#reported] };
    const logged: Partial<LoggedCommit> = { ...head, parent: parent.commit, ...(this.namesRows && named) };
    const isSmall = this.namesRows && this.#textLength <= loggedTextLength;
    return ['entry', JSON.stringify(logged), 'texts', isSmall ? JSON.stringify(this.#texts) : ''];
  }
}
