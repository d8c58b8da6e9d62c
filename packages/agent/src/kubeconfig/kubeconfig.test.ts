import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { credentialsFrom } from './kubeconfig.ts';

const folder = await mkdtemp(join(tmpdir(), 'flotilla-kubeconfig-'));
afterAll(() => rm(folder, { recursive: true }));

const server = 'https://127.0.0.1:6443';
const apiVersion = 'client.authentication.k8s.io/v1';
const plugin = (script, rest) => ({ exec: { apiVersion, command: 'sh', args: ['-c', script], ...rest } });
const giving = (status) => `echo '${JSON.stringify({ apiVersion, kind: 'ExecCredential', status })}'`;

async function read(user, cluster) {
  const config = {
    'current-context': 'c',
    clusters: [{ name: 'c', cluster: { server, ...cluster } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: user && 'u' } }],
  };
  await writeFile(join(folder, 'config'), JSON.stringify(config));
  return credentialsFrom(join(folder, 'config'), undefined);
}

test('a plugin is told of its cluster if it asks, and may give a certificate', async () => {
  const script = `echo "$KUBERNETES_EXEC_INFO" > "$INFO"; ${giving({ clientCertificateData: 'c', clientKeyData: 'k' })}`;
  const env = [{ name: 'INFO', value: join(folder, 'info') }];
  const cluster = { 'certificate-authority-data': btoa('pem'), 'tls-server-name': 'api' };
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'a' } }];
  const specWith = async (provideClusterInfo) => {
    const credentials = await read(plugin(script, { env, provideClusterInfo }), { ...cluster, extensions });
    expect(credentials.clientCertificate).toEqual({ cert: 'c', key: 'k' });
    return JSON.parse(await readFile(env[0].value, 'utf8')).spec;
  };
  expect(await specWith(true)).toEqual({
    interactive: false,
    cluster: { server, ...cluster, config: { audience: 'a' } },
  });
  expect(await specWith(false)).toEqual({ interactive: false });
});

test('a plugin that leaves a program running, such as a browser, is not waited for beyond its own end', async () => {
  const marker = join(folder, 'running');
  await writeFile(marker, '');
  const browser = `while [ -e ${marker} ]; do sleep 0.1; done >/dev/null &`;
  expect((await read(plugin(`${browser} ${giving({ token: 't' })}`))).headers).toEqual({ Authorization: 'Bearer t' });
});

const idToken = ['{}', '{"exp":99999999999}', 'signed']
  .map((part) => Buffer.from(part).toString('base64url'))
  .join('.');

test.each([
  ['a token beside a plugin', { token: 't', ...plugin('exit 1') }, 'Bearer t'],
  ['a password', { username: 'a', password: 'b' }, `Basic ${btoa('a:b')}`],
  ['an auth provider', { 'auth-provider': { name: 'oidc', config: { 'id-token': idToken } } }, `Bearer ${idToken}`],
  ['no user', undefined, undefined],
])('a context with %s signs in as kubectl does', async (_, user, Authorization) => {
  expect((await read(user)).headers).toEqual({ Authorization });
});

test('a server with no scheme is HTTPS if the kubeconfig has a certificate', async () => {
  const bare = { server: '127.0.0.1:6443' };
  expect((await read({}, { ...bare, 'certificate-authority-data': btoa('pem') })).server).toBe(server);
  await expect(read({}, bare)).rejects.toThrow('must be an https:// URL');
  const hostless = { server: 'https://', 'certificate-authority-data': btoa('pem') };
  await expect(read({}, hostless)).rejects.toThrow('must be an https:// URL');
});

test.each([
  ['groups and no user', { token: 't', 'as-groups': ['g'] }, 'Name one with `as`'],
  ['a plugin that needs a terminal', plugin('exit 1', { interactiveMode: 'Always' }), 'interactiveMode: Always'],
  ['a plugin that prints a bare token', plugin('echo secret'), 'something other than an ExecCredential'],
  ['a plugin that gives nothing', plugin(giving({})), 'neither a token nor a client certificate'],
  ['an unknown auth provider', { 'auth-provider': { name: 'other', config: {} } }, 'auth-provider other gave no token'],
  ['a certificate and no key', { 'client-certificate-data': btoa('secret') }, 'no key'],
])('a user with %s is refused by name', async (_, user, words) => {
  const { message } = await read(user).catch((error) => error);
  expect(message).toContain(words);
  expect(message).not.toContain('secret');
});
