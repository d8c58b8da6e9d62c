import type { ObjectKey, TemplateStatus } from '@flotilla/core';
import type { Catalog, Change } from '@flotilla/store';

/** The templates whose status the change may affect. Undefined if it may affect any. */
function templatesAffectedBy(change: Change): ObjectKey[] | undefined {
  switch (change.table) {
    case 'objects':
    case 'bindings':
    case 'waits':
    case 'staged':
      return [change.key];
    case 'works':
    case 'manifests':
    case 'leftCopies':
    case 'deletions':
    case 'removals':
      return [change.before, change.after].flatMap((row) => row?.template ?? []);
    case 'tokens':
    case 'capacities':
    case 'unobserved':
      return [];
    default:
      return undefined;
  }
}

/**
 * Caches the status of each template that is Applied on many clusters, until a change affects it. Computing and encoding the
 * status of 100,000 Works for every request would block the hub.
 */
export class SettledStatuses {
  readonly #known = new Map<ObjectKey, TemplateStatus>();

  constructor(
    catalog: Pick<Catalog, 'subscribe'>,
    private readonly minTargets = 20,
  ) {
    catalog.subscribe({
      changed: (changes) => this.#forget(changes),
      reset: () => this.#known.clear(),
    });
  }

  get(key: ObjectKey): TemplateStatus | undefined {
    return this.#known.get(key);
  }

  /** @param status Computed from the catalog's current state. */
  offer(key: ObjectKey, status: TemplateStatus): void {
    const { placement, targets, rollout } = status;
    const isSettled = placement === 'Scheduled' && !rollout && targets.every(({ state }) => state === 'Applied');
    if (isSettled && targets.length >= this.minTargets) this.#known.set(key, status);
  }

  #forget(changes: readonly Change[]): void {
    if (this.#known.size === 0) return;
    const affected = changes.map(templatesAffectedBy);
    if (affected.includes(undefined)) return this.#known.clear();
    for (const key of affected.flatMap((keys) => keys ?? [])) this.#known.delete(key);
  }
}
