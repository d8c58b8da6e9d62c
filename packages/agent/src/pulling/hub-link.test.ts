import { once } from 'node:events';
import { createServer } from 'node:http';
import { storeFormat } from '@flotilla/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HubLink } from './hub-link.ts';

const enrolment = {
  address: { name: 'edge', id: 'a1' },
  storeFormat,
  hub: { name: 'hub', keyId: 'k1' },
  dataKeyId: 'k2',
  takeOver: false,
};

/** Enrols with a simulated hub that gives this reply. */
async function enrolWith(reply) {
  vi.stubEnv('NO_PROXY', '*');
  const server = createServer((_, response) => response.end(JSON.stringify(reply))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const hub = { url: `http://127.0.0.1:${server.address().port}` };
  const link = new HubLink({ hub, redis: { user: 'u', password: 'p' } }, 'uid');
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await link.close();
    server.close();
  });
  return link.enrol();
}

test('an enrolment is accepted, also with a field that a later hub adds', async () => {
  expect(await enrolWith({ ...enrolment, more: 1 })).toEqual(enrolment);
});

test.each([
  ['is incomplete', { ...enrolment, hub: undefined }, /Cannot reach the hub/],
  ['names no store format', { ...enrolment, storeFormat: undefined }, /Waiting for the hub to be upgraded/],
])('a reply that %s is worth a retry', async (_, reply, message) => {
  await expect(enrolWith(reply)).rejects.toMatchObject({
    code: 'ServiceUnavailable',
    message: expect.stringMatching(message),
  });
});
