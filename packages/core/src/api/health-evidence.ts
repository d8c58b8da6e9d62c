import type { NotKept, TargetStatus } from './status.ts';
import { someOf } from '../wording.ts';

/** A clause to follow "the cluster", such as `drops spec.hostUsers, as it does a field whose feature gate is off`. */
export function describeNotKept(notKept: readonly NotKept[]): string {
  const fields = (way: NotKept['how']) => notKept.flatMap(({ field, how }) => (how === way ? field : []));
  const [dropped, stillSet] = [someOf(fields('Dropped'), 5), someOf(fields('StillSet'), 5)];
  const clauses = [
    dropped && `drops ${dropped}, as it does a field whose feature gate is off`,
    stillSet && `keeps ${stillSet}, which the template has dropped, until the object is recreated`,
  ];
  return clauses.filter(Boolean).join(', and ');
}

/** Why a copy's health is no evidence about the content that it was given, as a clause. Undefined if it is reliable. */
export function whyHealthIsUnreliable(copy: Pick<TargetStatus, 'suspended' | 'drift' | 'notKept'>): string | undefined {
  const { suspended, drift = [], notKept } = copy;
  if (!suspended && drift.length === 0 && !notKept) return undefined;
  const fields = someOf(drift.map(({ field }) => field).filter(Boolean));
  const edit = drift.length > 0 && (fields ? `was changed by hand (${fields})` : 'was deleted by hand');
  const altered = notKept && `is on a cluster that ${describeNotKept(notKept)}`;
  const clauses = [suspended && 'is suspended', edit, altered].filter(Boolean);
  return clauses.length > 0 ? `it ${clauses.join(' and ')}` : undefined;
}
