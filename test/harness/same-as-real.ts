import { omit } from '@flotilla/core';
import { expect } from 'vitest';
import { pathTo } from './api.ts';

const leavesOf = (fields, path = '') =>
  Object.entries(fields).flatMap(([step, child]) =>
    Object.keys(child).length === 0 ? [`${path}/${step}`] : leavesOf(child, `${path}/${step}`),
  );

const ownersOf = ({ metadata }) =>
  Object.fromEntries(
    (metadata.managedFields ?? []).map(({ manager, operation, subresource = '', fieldsV1 }) => [
      `${operation} ${manager} ${subresource}`.trim(),
      leavesOf(fieldsV1).sort(),
    ]),
  );

function contentOf(object) {
  const { labels, annotations, finalizers } = object.metadata;
  return { ...omit(object, ['status']), metadata: { labels, annotations, finalizers } };
}

/**
 * Expects the hub to have the same object as a real API server that got the same requests. A real server fills in
 * defaults, so the hub's object is first passed through it in a dry run, and a field manager may own more there.
 */
export async function expectSameAs(real, hub, object) {
  const [theirs, ours] = await Promise.all([real.get(object), hub.get(object)]);
  if (!theirs || !ours) return expect(ours).toEqual(theirs);
  const { metadata, ...content } = contentOf(ours);
  const copy = { ...content, metadata: { ...metadata, name: 'copy' } };
  const defaulted = await real.must('POST', `${pathTo(object, { collection: true })}?dryRun=All`, copy);
  expect(contentOf(defaulted)).toEqual(contentOf(theirs));

  const [wanted, owners] = [ownersOf(theirs), ownersOf(ours)];
  // Go's types always serialize some maps, such as `strategy`, so no manager owns those maps themselves.
  const all = Object.values(owners).flat();
  // Before 1.34, kubectl sends a pod template's creationTimestamp as null, which is no value either.
  const isValue = (field) =>
    !/\/(\.|f:creationTimestamp)$/.test(field) && !all.some((other) => other.startsWith(`${field}/`));
  for (const owner of new Set([...Object.keys(wanted), ...Object.keys(owners)])) {
    if (owner.startsWith('Apply')) expect(owners[owner], owner).toEqual(wanted[owner]);
    else
      for (const field of owners[owner]?.filter(isValue) ?? [])
        expect(wanted[owner]?.join('\n'), owner).toContain(field);
  }
}
