import type { AuditRecord } from '../audit/audit-log.ts';
import type { TemplateEvent } from '../events/event.ts';
import type { RawRow } from './rows.ts';

const outsideCatalog = new Set(['audit', 'auditCursors', 'events']);

/** Takes the audit log and the Events, each oldest first, out of a backup's rows or a format 1 catalog's. */
export function separateRows<R extends RawRow>(
  rows: readonly R[],
): { catalog: R[]; audit: AuditRecord[]; events: TemplateEvent[] } {
  const oldestFirst = <T extends { version: number }>(name: string) =>
    rows
      .flatMap(({ table, row }) => (table === name ? (row as unknown as T) : []))
      .sort((a, b) => a.version - b.version);
  return {
    catalog: rows.filter(({ table }) => !outsideCatalog.has(table)),
    audit: oldestFirst('audit'),
    events: oldestFirst('events'),
  };
}
