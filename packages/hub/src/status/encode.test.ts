import { expect, test } from 'vitest';
import { encodeStatus } from './encode.ts';

test.each([0, 1, 3])('a status of %i templates reads back as it was, each time', (length) => {
  const templates = Array.from({ length }, (_, index) => ({ name: `é"]}${index}`, targets: [] }));
  const status = { templates, clusters: [{ name: 'a' }] };
  for (const _ of [1, 2]) expect(JSON.parse(encodeStatus(status).toString())).toEqual(status);
});
