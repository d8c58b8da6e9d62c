import type { Catalog } from '../catalog/catalog.ts';
import type { Reader } from '../catalog/reader.ts';
import type { Leader } from '../catalog/rows.ts';

export type LeaderCatalog = Pick<Catalog, 'current' | 'subscribe' | 'transact'>;

export function leaderOf(reader: Reader): Leader | undefined {
  return reader.get('leaders', 'leader');
}

/** A catalog whose transactions fail once another term has begun. They are serializable, so none slips through. */
export function duringTerm(catalog: Catalog, term: string): LeaderCatalog {
  const leads = (reader: Reader) => leaderOf(reader)?.term === term;
  return {
    get current() {
      return catalog.current;
    },
    subscribe: (subscriber) =>
      catalog.subscribe({ ...subscriber, beforeCommit: (draft) => leads(draft) && subscriber.beforeCommit?.(draft) }),
    transact: (decide, options) =>
      catalog.transact((draft) => {
        if (!leads(draft)) throw new Error('this hub no longer leads');
        return decide(draft);
      }, options),
  };
}
