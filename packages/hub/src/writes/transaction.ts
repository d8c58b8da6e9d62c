import { Draft, type HubStore } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { auditAlone, auditEntry, changedObjects, logEntry, recordEntry, type Origin } from '../access/audit.ts';
import { founder, requireRole, seesSecrets, type Caller } from '../access/caller.ts';
import { lapseOf } from '../access/tokens.ts';
import { requireAllowed } from '../access/writing.ts';
import type { FieldCheck } from '../schemas/field-check.ts';
import { requireOneHealthRulePerKind } from './health-rules.ts';

/** One user's request to change the store. All its writes carry one apply ID. */
export interface Transaction {
  draft: Draft;
  applyId: string;
  caller: Caller;
  /** It is never stored, and its outcome must not depend on the values of Secrets. */
  blind?: boolean;
  /** Who writes, as a field manager. */
  manager: string;
  /** What it writes through, such as `scale`. */
  subresource?: string;
  now: number;
  /** The store's version before it. */
  since: number;
  warnings: string[];
  checkFields?: FieldCheck;
  /** What it deletes is to stay on the members, without the hub's marks. */
  orphan?: boolean;
  /** It deletes what has left the writer's files, so the deletion brake counts it. */
  prunes?: boolean;
  /** It is an atomic apply or delete, and not one of a series of single writes. */
  atomic?: boolean;
}

export interface Writer {
  manager: string;
  dryRun?: boolean;
  /** Absent where the hub writes of its own accord. */
  origin?: Origin;
  /** Absent where the objects are not a user's, or have been checked before. */
  checkFields?: FieldCheck;
}

export function begin(draft: Draft, { manager, origin, checkFields }: Writer): Transaction {
  const caller = origin?.caller ?? founder;
  const blind = !seesSecrets(caller);
  return {
    draft,
    applyId: uuid(),
    caller,
    blind,
    manager,
    now: Date.now(),
    since: draft.version,
    warnings: [],
    checkFields,
  };
}

/** Makes the change if its caller may, with its entry in the audit log. */
function attempt<T>(draft: Draft, writer: Writer, change: (transaction: Transaction) => T) {
  const { dryRun, origin } = writer;
  const transaction = begin(draft, writer);
  const { caller, now } = transaction;
  const lapse = lapseOf(draft, caller, now);
  if (lapse) throw lapse;
  requireRole(caller, dryRun ? 'planner' : 'editor', 'write');
  const result = change(transaction);
  const changes = draft.changes();
  requireAllowed(caller, changes);
  requireOneHealthRulePerKind(draft, changes);
  if (dryRun || !origin || changes.length === 0) return { result };
  const entry = auditEntry(origin, { outcome: 'done', objects: changedObjects(changes) });
  recordEntry(draft, entry);
  return { result, entry };
}

/** Stores all that `change` writes, or nothing, and resolves once it is on disk. A dry run stores nothing. */
export async function transact<T>(
  store: HubStore,
  writer: Writer,
  change: (transaction: Transaction) => T,
): Promise<T> {
  const { dryRun, origin } = writer;
  const { result, entry } = await store.catalog.transact((draft) =>
    attempt(dryRun ? new Draft(draft) : draft, writer, change),
  );
  if (origin && entry) logEntry(origin, entry);
  if (!dryRun) await store.waitUntilDurable();
  return result;
}

/** Audits a deed that changes no row, such as handing out a backup. */
export async function auditDeed(store: HubStore, { origin }: Writer): Promise<void> {
  if (!origin) return;
  await auditAlone(store.catalog, origin, { outcome: 'done', objects: [] });
}
