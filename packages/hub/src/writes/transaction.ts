import { Draft, type HubStore } from '@flotilla/store';
import { v4 as uuid } from 'uuid';

/** One user's request to change the store. All its writes carry one apply ID. */
export interface Transaction {
  draft: Draft;
  applyId: string;
  /** Who writes, as a field manager. */
  manager: string;
  now: number;
  warnings: string[];
  /** What it deletes is to stay on the members, without the hub's marks. */
  orphan?: boolean;
}

export interface Writer {
  manager: string;
  dryRun?: boolean;
}

/** Stores all that `change` writes, or nothing, and resolves once it is on disk. A dry run stores nothing. */
export async function transact<T>(
  store: HubStore,
  { manager, dryRun }: Writer,
  change: (transaction: Transaction) => T,
): Promise<T> {
  const run = (draft: Draft) => change({ draft, applyId: uuid(), manager, now: Date.now(), warnings: [] });
  const result = await store.catalog.transact((draft) => run(dryRun ? new Draft(draft) : draft));
  if (!dryRun) await store.onDisk();
  return result;
}
