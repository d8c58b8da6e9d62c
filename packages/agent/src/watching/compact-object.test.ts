import { memberLabels } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import { expect, test } from 'vitest';
import { compact, expand } from './compact-object.ts';

const service = (cluster, port = 80) => ({
  metadata: {
    uid: uuid(),
    resourceVersion: String(1000 + cluster),
    labels: { [memberLabels.workId]: uuid(), [memberLabels.commit]: `m${cluster}.0123abcd.z.f0.e1` },
    managedFields: [{ manager: 'flotilla', time: `2025-01-0${cluster}T10:00:00Z`, fieldsV1: { 'f:spec': {} } }],
  },
  spec: { clusterIP: `10.0.0.${cluster}`, ports: [{ port }] },
});

test("one template's copies on two clusters share all but their own values", () => {
  const copies = [service(1), service(2), service(3, 81)];
  const [first, second, other] = copies.map(compact);
  expect(second.common).toBe(first.common);
  expect(other.common).not.toBe(first.common);
  expect([first, second, other].map(expand)).toEqual(copies);
});

test.each([
  {},
  { 1: '2', list: ['3', '4', ''] },
  { text: 'line\n"1"\n\\"2025-01-01T00:00:00Z"\\', quoted: '"5', '"6': '7' },
  { unicode: '\uFEFFé😀\u2028\u0000\uD800', patterns: "$& $1 $'" },
  { large: 2n ** 63n - 1n, digits: '9'.repeat(100_000) },
])('an object comes back exactly, case %#', (object) => {
  expect(expand(compact(object))).toEqual(object);
});
