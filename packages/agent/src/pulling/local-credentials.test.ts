import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { localCredentials } from './local-credentials.ts';

const kubeconfig = (server) =>
  JSON.stringify({
    'current-context': 'c',
    clusters: [{ name: 'c', cluster: { server } }],
    users: [{ name: 'c', user: { tokenFile: 'token' } }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'c' } }],
  });

async function setUp(source) {
  const folder = await mkdtemp(join(tmpdir(), 'flotilla-credentials-'));
  const write = (name, text) => writeFile(join(folder, name), text);
  await Promise.all([write('token', 'one\n'), write('ca.crt', ''), write('config', kubeconfig('https://[::1]:6443'))]);
  vi.useFakeTimers({ toFake: ['performance'] });
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '::1').stubEnv('KUBERNETES_SERVICE_PORT', '6443');
  onTestFinished(() => {
    vi.useRealTimers().unstubAllEnvs();
    return rm(folder, { recursive: true });
  });
  const errors = [];
  const local = source === 'pod' ? { serviceAccountDir: folder } : { clusterKubeconfig: join(folder, 'config') };
  const { server, renewal } = await localCredentials(local, (error) => errors.push(error.message));
  const tokenAfter = async (ms) => {
    vi.advanceTimersByTime(ms);
    return (await renewal.headers()).Authorization;
  };
  return { server, renewal, write, tokenAfter, errors };
}

test.each(['pod', 'kubeconfig'])("a %s's token is read again each minute, and soon after a refusal", async (source) => {
  const { server, renewal, write, tokenAfter } = await setUp(source);
  expect(server).toBe('https://[::1]:6443');
  await write('token', 'two');
  expect([await tokenAfter(59_000), await tokenAfter(1000)]).toEqual(['Bearer one', 'Bearer two']);
  await write('token', 'three');
  renewal.refused();
  expect(await tokenAfter(1000)).toBe('Bearer three');
});

test('a token for another server is not taken', async () => {
  const { write, tokenAfter, errors } = await setUp('kubeconfig');
  await Promise.all([write('token', 'two'), write('config', kubeconfig('https://127.0.0.1:1'))]);
  expect(await tokenAfter(60_000)).toBe('Bearer one');
  expect(errors).toEqual([expect.stringContaining('Restart the agent')]);
});
