import { describeKey, Fault } from '@flotilla/core';
import { applicationsOf, suspensionOf } from '@flotilla/scheduler';
import type { Reader } from '@flotilla/store';

/** A purge would either wait for ever on what is suspended, or remove what someone has asked to be left alone. */
export function requireUnsuspended(reader: Reader, cluster: string): void {
  for (const { template } of reader.find('works', 'cluster', cluster)) {
    const placements = reader.get('bindings', template)?.placements ?? [];
    const reason = suspensionOf(reader, applicationsOf(reader, template), placements)(cluster);
    if (!reason) continue;
    throw new Fault(
      'Conflict',
      `${cluster} was not purged: ${describeKey(template)} may not be removed, because ${reason}. Lift that first, or unjoin without --purge.`,
    );
  }
}
