import { clusterNames, foreign, protectedName, objectNames, wantedOn } from '../changes/application.ts';
import { isObservationOf, type Copy, type History } from './history.ts';

export const copies: Copy[] = clusterNames.flatMap((cluster) => objectNames.map((name) => ({ cluster, name })));

/** A broken promise, with the history of the object. */
export interface Violation {
  message: string;
  log: string[];
}

/**
 * Follows one copy through the states that were requested for it. It may skip states, but never go back. Content that
 * was requested twice is matched to the earlier request, so a violation is reported only if no reading avoids it.
 */
class Progress {
  readonly #requested: (string | undefined)[] = [undefined];
  #reached = 0;
  #acknowledged = 0;
  #content: string | undefined;

  constructor(private readonly isProtected: boolean) {}

  request(content: string | undefined, isAcknowledged: boolean): void {
    this.#requested.push(content);
    if (isAcknowledged) this.#acknowledged = this.#requested.length - 1;
  }

  settle(): void {
    // The hub no longer tracks a protected object that was removed, so the last write to it may still arrive.
    if (this.isProtected && this.#requested[this.#acknowledged] === undefined) return;
    this.#reached = Math.max(this.#reached, this.#acknowledged);
  }

  /** Returns what is wrong with this step, if anything. */
  observe(content: string | undefined): string | undefined {
    const before = this.#content;
    this.#content = content;
    if (content === before) return undefined;
    if (content === undefined && this.isProtected) return 'was deleted, though it is protected';

    const wasAskedEarlier = this.#requested.slice(0, this.#reached).includes(content);
    // The one documented exception: a create in flight during a delete. The object must be deleted again to settle.
    if (before === undefined && wasAskedEarlier) return undefined;
    const next = this.#requested.indexOf(content, this.#reached);
    if (next >= 0) return void (this.#reached = next);
    if (content === undefined) return 'was deleted, though it is wanted';
    return wasAskedEarlier ? 'went back to an older version' : 'got content that no write asked for';
  }
}

function firstViolation({ entries }: History, copy: Copy): { index: number; what: string } | undefined {
  if (copy.name === foreign) {
    // The first observation is the create by the object's real owner.
    const [, index] = entries.flatMap((entry, at) => (isObservationOf(copy, entry) ? [at] : []));
    return index === undefined ? undefined : { index, what: "was written or deleted, though it is someone else's" };
  }
  const progress = new Progress(copy.name === protectedName);
  for (const [index, entry] of entries.entries()) {
    if (entry.type === 'settled') progress.settle();
    if (entry.type === 'write' && entry.outcome !== 'refused')
      progress.request(wantedOn(copy.cluster, copy.name, entry.state), entry.outcome === 'acknowledged');
    const what = isObservationOf(copy, entry) && progress.observe(entry.content);
    if (what) return { index, what };
  }
  return undefined;
}

/** For each copy, the first thing that its member stored and should not have. */
export function orderViolations(history: History): Violation[] {
  return copies.flatMap((copy) => {
    const violation = firstViolation(history, copy);
    if (!violation) return [];
    const message = `${history.application}/${copy.name} on ${copy.cluster} ${violation.what}`;
    return [{ message, log: history.logOf(copy, violation.index) }];
  });
}
