import type { NotKept, TargetStatus } from './status.ts';
import { someOf } from '../wording.ts';

/** A clause to follow "the cluster", such as `drops spec.hostUsers, as it does a field whose feature gate is off`. */
export function describeNotKept(notKept: readonly NotKept[]): string {
  const fields = (way: NotKept['how']) =>
    someOf(
      notKept.flatMap(({ field, how }) => (how === way ? field : [])),
      5,
    );
  const [dropped, stillSet] = [fields('Dropped'), fields('StillSet')];
  const clauses = [
    dropped && `drops ${dropped}, as it does a field whose feature gate is off`,
    stillSet && `keeps ${stillSet}, which the template has dropped, until the object is recreated`,
  ];
  return clauses.filter(Boolean).join(', and ');
}

/** Why a copy's health is no evidence about the content that it was given, as a clause. Undefined if it is reliable. */
export function whyHealthIsUnreliable({
  suspended,
  drift = [],
  notKept,
}: Pick<TargetStatus, 'suspended' | 'drift' | 'notKept'>): string | undefined {
  const fields = someOf(drift.map(({ field }) => field).filter(Boolean));
  const edit = drift.length > 0 && (fields ? `was changed by hand (${fields})` : 'was deleted by hand');
  const doubts = [
    suspended && 'is suspended',
    edit,
    notKept && `is on a cluster that ${describeNotKept(notKept)}`,
  ].filter(Boolean);
  return doubts.length > 0 ? `it ${doubts.join(' and ')}` : undefined;
}
