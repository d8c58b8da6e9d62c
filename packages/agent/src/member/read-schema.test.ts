import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { readSchema } from './read-schema.ts';

const documentWith = (field) =>
  JSON.stringify({
    components: {
      schemas: {
        ConfigMap: {
          type: 'object',
          properties: { [field]: { type: 'string' } },
          'x-kubernetes-group-version-kind': [{ group: '', kind: 'ConfigMap' }],
        },
      },
    },
  });

/** Reads the schema from a simulated member, which gives its document the URL of `claimed`. */
async function readFrom(served, claimed = served) {
  const serverRelativeURL = `/openapi/v3/api/v1?hash=${hash('sha512', claimed).toUpperCase()}`;
  let downloads = 0;
  const member = {
    get: async () => ({ paths: { 'api/v1': { serverRelativeURL } } }),
    async send({ onText }) {
      downloads++;
      onText(served);
      return JSON.parse(served);
    },
  };
  return { schema: await readSchema(member, { group: '', kind: 'ConfigMap' }, 'v1'), downloads };
}

test('members share a document only if it has the hash in its URL', async () => {
  const sound = documentWith('data');
  const faulty = await readFrom(documentWith('other'), sound);
  const [first, second] = [await readFrom(sound), await readFrom(sound)];
  expect([faulty, first, second].map(({ downloads }) => downloads)).toEqual([1, 1, 0]);
  expect(first.schema).not.toBe(faulty.schema);
  expect(second.schema).toBe(first.schema);
});
