import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { MemberConnection } from '../packages/agent/src/member/connection.ts';
import { members, uniqueName } from './harness/index.ts';

const [member] = members;
const readyz = { method: 'GET', path: '/readyz' };
const path = '/api/v1/namespaces';

/** Connects to the real API server through a TCP relay, whose `links` are the connections made so far. */
async function relayed() {
  const links = [];
  const relay = createServer((client) => {
    const server = connect(Number(new URL(member.server).port), '127.0.0.1');
    client.on('error', () => {}).on('close', () => server.destroy());
    server.on('error', () => {}).on('close', () => client.end());
    client.pipe(server).pipe(client);
    links.push({ client, silence: () => server.unpipe(client) });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const { token, certificateAuthority } = member;
  const connection = new MemberConnection({
    server: `https://127.0.0.1:${relay.address().port}`,
    token,
    certificateAuthority,
  });
  onTestFinished(() => connection.close().then(() => void relay.close()));

  const name = uniqueName();
  const { resourceVersion } = (await connection.get(path)).metadata;
  const query = { watch: 'true', resourceVersion, fieldSelector: `metadata.name=${name}` };
  /** Resolves once the watch is open. Its `outcome` is the type of the first event, or the error. */
  const watch = ({ signal, timeoutMs } = {}) =>
    new Promise((opened) => {
      const outcome = new Promise((resolve) => {
        const listener = { signal, onOpen: () => opened({ outcome }), onEvent: ({ type }) => resolve(type) };
        connection.watch({ method: 'GET', path, query, timeoutMs }, listener).catch(resolve);
      });
    });
  const causeEvent = () => member.must('POST', path, { metadata: { name } });
  return { connection, links, watch, causeEvent };
}

test('watches and reads share one connection, and the abort or timeout of one watch leaves the others', async () => {
  const { connection, links, watch, causeEvent } = await relayed();
  const stop = new AbortController();
  const [aborted, other] = await Promise.all([watch({ signal: stop.signal }), watch()]);
  stop.abort();
  expect(await aborted.outcome).toMatchObject({ status: 0 });
  await connection.send(readyz);
  expect(await (await watch({ timeoutMs: 2000 })).outcome).toMatchObject({ status: 0 });

  await causeEvent();
  expect(await other.outcome).toBe('ADDED');
  expect(links).toHaveLength(1);
});

test('a connection that died silently fails one read, and is closed and not used again', async () => {
  const { connection, links } = await relayed();
  links[0].silence();
  await expect(connection.send({ ...readyz, timeoutMs: 200 })).rejects.toThrow('no answer in 0.2 s');
  await connection.send(readyz);
  await expect.poll(() => links.map(({ client }) => client.readable)).toEqual([false, true]);
});

test('a watch outlives the GOAWAY that follows a 401, and later reads take a new connection', async () => {
  const { connection, links, watch, causeEvent } = await relayed();
  const { outcome } = await watch();
  connection.token = 'revoked';
  await expect(connection.send(readyz)).rejects.toMatchObject({ status: 401 });
  connection.token = member.token;
  await expect.poll(() => connection.send(readyz).then(() => links.length)).toBe(2);

  await causeEvent();
  expect(await outcome).toBe('ADDED');
});

test("watches beyond the server's limit of 100 streams take a second connection", async () => {
  const { connection, links, watch, causeEvent } = await relayed();
  const watches = await Promise.all(Array.from({ length: 120 }, () => watch()));
  await connection.send(readyz);
  await causeEvent();
  expect(await Promise.all(watches.map(({ outcome }) => outcome))).toEqual(Array(120).fill('ADDED'));
  expect(links).toHaveLength(2);
});
