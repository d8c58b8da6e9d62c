import type { ObjectKey, TemplateStatus } from '@flotilla/core';
import { affectedBy } from '@flotilla/scheduler';
import type { Catalog, Change, Reader } from '@flotilla/store';

/** The templates whose own rows change, or nothing if the change could show in any status. */
function shownIn(change: Change): ObjectKey[] | undefined {
  switch (change.table) {
    case 'objects':
    case 'bindings':
    case 'staged':
      return [change.key];
    case 'works':
    case 'manifests':
    case 'events':
    case 'deletions':
    case 'removals':
      return [change.before, change.after].flatMap((row) => row?.template ?? []);
    case 'audit':
    case 'auditCursors':
    case 'tokens':
    case 'capacities':
      return [];
    default:
      return undefined;
  }
}

/**
 * Keeps the status of each template that is simply applied on many clusters, until a change bears on it. Working out
 * a status takes a whole decision, which for 100,000 Works would hold the hub up for seconds.
 */
export class SettledStatuses {
  readonly #known = new Map<ObjectKey, TemplateStatus>();

  constructor(
    catalog: Pick<Catalog, 'current' | 'subscribe'>,
    private readonly fewestTargets = 20,
  ) {
    catalog.subscribe({
      changed: (changes) => this.#forget(catalog.current, changes),
      reset: () => this.#known.clear(),
    });
  }

  get(key: ObjectKey): TemplateStatus | undefined {
    return this.#known.get(key);
  }

  /** @param status As the catalog is now, and not one that the clock alone could change. */
  offer(key: ObjectKey, status: TemplateStatus): void {
    const { placement, targets, rollout } = status;
    const isSettled = placement === 'Scheduled' && !rollout && targets.every(({ state }) => state === 'Applied');
    if (isSettled && targets.length >= this.fewestTargets) this.#known.set(key, status);
  }

  #forget(reader: Reader, changes: readonly Change[]): void {
    if (this.#known.size === 0) return;
    const shown = changes.map(shownIn);
    if (shown.includes(undefined)) return this.#known.clear();
    for (const key of [...shown.flatMap((keys) => keys ?? []), ...affectedBy(reader, changes)]) this.#known.delete(key);
  }
}
