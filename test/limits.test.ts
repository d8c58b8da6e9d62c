import { once } from 'node:events';
import { request } from 'node:https';
import { json } from 'node:stream/consumers';
import { sleep } from '@flotilla/core';
import { expect, test } from 'vitest';
import { pastLimits } from '../bench/past-limits.ts';
import { configMap, hubForFile, pathTo } from './harness/index.ts';

const hub = await hubForFile({ flags: ['--no-agents'], env: { NODE_OPTIONS: '--max-old-space-size=512' } });

const MiB = 2 ** 20;
const small = configMap('shop', 'small');
await hub.client.apply([small]);
await hub.settled([small]);
const stored = await hub.api.get(small);

/** The hub refuses the request, answers reads all the while, and stores nothing. `npm run bench -- refusals` times it. */
async function expectRefusal(send, message) {
  const request = { isOpen: true };
  const read = async () => {
    for (; request.isOpen; await sleep(50)) expect(await hub.api.get(small)).toEqual(stored);
  };
  const [{ status, body }] = await Promise.all([send().finally(() => (request.isOpen = false)), read()]);
  expect([400, 413, 422], body.message).toContain(status);
  expect(body.message).toMatch(message);
  expect(await hub.api.list('/api/v1/configmaps')).toEqual([stored]);
}

test.each(pastLimits)('$method $path refuses $what', ({ method, path, type, body, refusal }) => {
  const bytes = Buffer.from(body());
  return expectRefusal(() => hub.api.call(method, path, bytes, { 'content-type': type }), refusal);
});

/** Sends no body, since the hub must refuse by the length alone. */
async function announce(method, path, bytes) {
  const { server, token, certificateAuthority: ca } = hub.api;
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', 'content-length': bytes };
  const sent = request(server + path, { method, ca, headers }).on('error', () => {});
  sent.flushHeaders();
  const [reply] = await once(sent, 'response');
  const body = await json(reply);
  sent.destroy();
  return { status: reply.statusCode, body };
}

test.each([
  ['POST', pathTo(small, { collection: true }), 3],
  ['PUT', pathTo(small), 3],
  ['PATCH', pathTo(small), 3],
  ...['join', 'explain', 'retry', 'rollout', 'export'].map((route) => ['POST', `/flotilla/v1/${route}`, 3]),
  ...['apply', 'plan', 'delete', 'plan-delete', 'status'].map((route) => ['POST', `/flotilla/v1/${route}`, 64]),
  ['POST', '/flotilla/v1/apply-plan', 256],
  ['POST', '/flotilla/v1/restore', 500],
])('%s %s refuses a body past %i MiB by its length alone', (method, path, most) =>
  expectRefusal(() => announce(method, path, most * MiB + 1), `limit of ${most} MiB`),
);
