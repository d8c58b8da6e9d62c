import { isDeepStrictEqual } from 'node:util';
import { messageOf, type Json, type JsonObject } from '@flotilla/core';
import { uidOf } from '../member/metadata.ts';
import type { ListWatchHandler } from '../watching/list-watch.ts';

/** Caches a few facts about each object of a collection that is too large to cache whole. */
export class FactCache<Facts> implements ListWatchHandler {
  /** Why the collection cannot be listed. Set from the second failure, since one retry usually succeeds. */
  problem: string | undefined;
  #facts: Map<string, Facts> | undefined;
  #failedLists = 0;

  constructor(
    private readonly factsOf: (object: Json) => Facts,
    private readonly onChange: () => void,
  ) {}

  /** Undefined until the first list is complete. */
  all(): Facts[] | undefined {
    return this.#facts && [...this.#facts.values()];
  }

  async list(items: AsyncIterable<JsonObject>): Promise<void> {
    const facts = new Map<string, Facts>();
    try {
      for await (const item of items) facts.set(uidOf(item), this.factsOf(item));
      this.#facts = facts;
      this.#failedLists = 0;
      this.problem = undefined;
    } catch (error) {
      if (++this.#failedLists > 1) this.problem ??= messageOf(error);
      throw error;
    } finally {
      this.onChange();
    }
  }

  change(object: JsonObject, gone: boolean): void {
    const id = uidOf(object);
    const facts = gone ? undefined : this.factsOf(object);
    // Facts hold Maps, which `sameRecord` does not compare.
    if (isDeepStrictEqual(facts, this.#facts?.get(id))) return;
    if (facts) this.#facts?.set(id, facts);
    else this.#facts?.delete(id);
    this.onChange();
  }
}
