import { count, Fault, formatKeyedPath, parseFieldsV1Key, type Problem } from '@flotilla/core';
import { intersection, outermostPaths, type Fields } from './field-set.ts';
import type { Manager } from './managers.ts';

const mostNamed = 100;

/** Such as `spec.containers[name=app].image`. */
export function describeFields(fields: Fields): string[] {
  return outermostPaths(fields, mostNamed).map((path) => formatKeyedPath(path.map(parseFieldsV1Key)));
}

/** Refuses to change fields that these managers own. The message has the form that clients know from Kubernetes. */
export function requireNoConflicts(others: readonly Manager[], changed: Fields): void {
  const conflicts = others.flatMap(({ manager, subresource, fields }) => {
    const owner = JSON.stringify(manager) + (subresource ? ` with subresource "${subresource}"` : '');
    return describeFields(intersection(fields, changed)).map((field) => ({ owner, field: `.${field}` }));
  });
  if (conflicts.length === 0) return;
  const lines = conflicts.map(({ owner, field }) => `conflict with ${owner}: ${field}`);
  const problems = conflicts.map(({ owner, field }): Problem => ({
    path: [],
    message: `conflict with ${owner}`,
    cause: { reason: 'FieldManagerConflict', field },
  }));
  const list = lines.length === 1 ? ` ${lines.join()}` : lines.map((line) => `\n- ${line}`).join('');
  throw new Fault('Conflict', `Apply failed with ${count(lines.length, 'conflict')}:${list}`, problems);
}
