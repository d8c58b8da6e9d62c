import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { freePort } from '@flotilla/sandbox';
import { login, startChartRepository, startGitServer, startSshServer } from '@flotilla/sandbox/sources';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { findProgram, folderWith } from '../../programs/programs.fixture.ts';
import { runProgram } from '../../programs/run-program.ts';
import {
  failureOf,
  filesIn,
  newCache,
  redirectingTo,
  serverForFile,
  trusting,
  webServer,
} from '../fetching.fixture.ts';

const server = await serverForFile(startGitServer);
const sshd = await startSshServer(server.folder);
afterAll(() => sshd.stop());

const git = (url, ref) => ({ type: 'git', url, ref });
const files = { 'app.yaml': 'private' };
const secret = await server.create('private/shop');
const commit = await secret.commit(files);
await secret.commit({ later: '' });
const signedIn = [trusting(server), { url: `${server.url}/private/`, ...login }];

/** A FindProgram whose program `name` is a script. There, `$real` is the real one. */
async function wrapping(name, script) {
  const path = join(folderWith(), name);
  writeFileSync(path, `#!/bin/sh\nreal='${await findProgram(name)}'\n${script}\n`, { mode: 0o755 });
  return (wanted) => (wanted === name ? Promise.resolve(path) : findProgram(wanted));
}

describe('over HTTPS', () => {
  test('a login is in no command line and no file, and its tree is for no other caller', async () => {
    const log = join(folderWith(), 'arguments');
    const cache = newCache({}, { findProgram: await wrapping('git', `echo "$@" >> '${log}'; exec "$real" "$@"`) });
    const fetch = (credentials, allowsUrl) => cache.fetch(git(secret.url, commit), { credentials, allowsUrl });
    expect((await fetch(signedIn)).files).toEqual(files);
    const written = [readFileSync(log, 'utf8'), ...Object.values(filesIn(cache.folder))].join();
    expect(written).toContain(secret.url);
    for (const form of [login.password, server.requests.at(-1).authorization.slice(6)])
      expect(written).not.toContain(form);

    expect([
      await failureOf(fetch([trusting(server)])),
      await failureOf(fetch([trusting(server, { ...login, password: 'wrong' })])),
      await failureOf(fetch([trusting(server), { url: `${server.url}/private/sho`, ...login }])),
      await failureOf(fetch(signedIn, () => false)),
    ]).toEqual([
      `AuthenticationFailed: ${secret.url} needs a login, and no credential has a prefix that covers it.`,
      expect.stringContaining(`AuthenticationFailed: ${secret.url} refused the credential for ${server.url}.`),
      expect.stringContaining('needs a login'),
      `NotAllowed: ${secret.url} is not among the URLs that this source may use.`,
    ]);
  });

  test('after a redirect, each server gets its own login alone, and the limits hold', async () => {
    const old = await redirectingTo(server.url);
    const [cache, oldLogin] = [newCache(), trusting(old, { token: 'old' })];
    const fetch = (access) => cache.fetch(git(`${old.url}/private/shop.git`, commit), access);
    server.requests.length = 0;
    expect((await fetch({ credentials: [oldLogin, ...signedIn] })).files).toEqual(files);
    expect(await failureOf(fetch({ credentials: [oldLogin] }))).toContain(`${secret.url} needs a login`);
    expect(server.requests.splice(0).map(({ authorization }) => authorization)).not.toContain('Bearer old');
    expect(new Set(old.requests.map(({ authorization }) => authorization))).toEqual(new Set(['Bearer old']));

    const limited = { credentials: [oldLogin, ...signedIn], allowsUrl: (url) => url.startsWith(`${old.url}/`) };
    expect(await failureOf(fetch(limited))).toContain(`NotAllowed: ${secret.url}`);
    expect(server.requests).toEqual([]);
  });

  test('a poll starts no program, and follows a redirect', async () => {
    const old = await redirectingTo(server.url);
    const cache = newCache({ credentials: [trusting(old), ...signedIn] }, { findProgram: () => expect.unreachable() });
    const { revision, version } = await cache.resolve(git(`${old.url}/private/shop`));
    expect([revision, version]).toEqual([await secret.git('rev-parse', 'HEAD'), 'main']);
  });

  test("an authority that only the machine's git trusts is enough", async () => {
    vi.stubEnv('GIT_SSL_CAINFO', join(folderWith({ bundle: server.caBundle }), 'bundle'));
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await newCache({ credentials: signedIn.slice(1) }).resolve(git(secret.url))).version).toBe('main');
  });

  test('a failure names its cause', async () => {
    const [closed, cache] = [`https://127.0.0.1:${await freePort()}/x`, newCache({ credentials: [] })];
    const answering = async (status, body, ref) => {
      const { url } = await webServer(
        (_, response) => response.writeHead(status, { 'content-type': 'text/plain' }).end(body),
        { tls: false },
      );
      return failureOf(cache.fetch(git(`${url}/x`, ref), { credentials: [{ url, ...login }] }));
    };
    expect(await failureOf(cache.fetch(git(closed, commit)))).toMatch(
      /^Unreachable: Cannot reach .*(Failed to connect|refused)/,
    );
    expect(await failureOf(cache.resolve(git(secret.url)))).toMatch(/^UntrustedHost: The certificate of /);
    expect(await answering(503, login.password, commit)).toMatch(
      /^Unreachable: Cannot reach \S+ the server answered HTTP 503\.$/,
    );
    expect(await answering(200, '<html>\tSign in\n</html>\n')).toMatch(/^NotFound: The repository /);
    expect(await failureOf(cache.resolve(git(`${secret.url}?ref=main`)))).toMatch(
      /^InvalidReference: .*cannot have a "\?"/,
    );
  });

  test('a fetch ends at its time limit, or when its caller is done', async () => {
    const silent = await webServer(() => {});
    const [access, reference] = [{ credentials: [trusting(silent)] }, git(`${silent.url}/x`)];
    expect(await failureOf(newCache(access, { limits: { fetchMs: 50 } }).fetch(reference))).toMatch(/^TimedOut: /);

    const stop = new AbortController();
    const stopped = newCache(access).use((fetcher) => fetcher.fetch(git(`${silent.url}/stopped`), stop.signal));
    await expect.poll(() => silent.requests.at(-1)?.path).toContain('/stopped/');
    stop.abort(new Error('stopped'));
    await expect(stopped).rejects.toThrow('stopped');
  });

  test('a server of the older protocol, or of plain files, gives a commit with its history', async () => {
    const plain = await serverInTest(startGitServer(server.folder, { tls: false }));
    const older = await webServer(
      (request, response) => {
        const { 'git-protocol': _, ...headers } = request.headers;
        const passOn = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
        request.pipe(forward(plain.url + request.url, { method: request.method, headers }, passOn));
      },
      { tls: false },
    );
    await secret.git('update-server-info');
    const dumb = await serverInTest(startChartRepository(join(secret.folder, '.git')));
    const cache = newCache({ credentials: [{ url: older.url, ...login }, trusting(dumb)] });
    for (const url of [`${older.url}/private/shop`, dumb.url])
      expect((await cache.fetch(git(url, commit))).files).toEqual(files);
  });

  test('git and plain downloads go through the proxy that the caller names', async () => {
    const tunnels = [];
    const proxy = createServer().on('connect', ({ url }, client) => {
      tunnels.push(url);
      const upstream = connect(new URL(server.url).port, '127.0.0.1').on('error', () => {});
      client.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(upstream).pipe(client);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const cache = newCache({ credentials: signedIn }, { proxyFor: () => `http://127.0.0.1:${proxy.address().port}` });
    await cache.fetch(git(secret.url, commit));
    await cache.resolve({ type: 'file', url: `${secret.url}/HEAD` });
    expect(tunnels).toEqual(Array(2).fill(new URL(server.url).host));
  });
});

async function serverInTest(starting) {
  const started = await starting;
  onTestFinished(() => started.stop());
  return started;
}

describe('over SSH', () => {
  const { sshKey, knownHosts } = sshd;
  const url = `${sshd.url}/~/private/shop.git`;

  test('a key and known hosts work as Windows saves them', async () => {
    const saved = (text) => `\uFEFF${text.trim().replaceAll('\n', '\r\n')}`;
    const credentials = [{ url: sshd.url, sshKey: saved(sshKey), knownHosts: saved(knownHosts) }];
    const cache = newCache({ credentials });
    expect((await cache.fetch(git(url, commit))).files).toEqual(files);
    expect(Object.values(filesIn(cache.folder)).join()).not.toContain('PRIVATE KEY');
    expect(await failureOf(cache.resolve(git(`${sshd.url}/~/none`)))).toMatch(/^NotFound: The repository /);
  });

  test('an scp-style URL works', async () => {
    const onOurPort = await wrapping('ssh', `exec "$real" -p ${sshd.port} "$@"`);
    const cache = newCache(
      { credentials: [{ url: 'ssh://127.0.0.1/private', sshKey, knownHosts }] },
      { findProgram: onOurPort },
    );
    expect((await cache.resolve(git('git@127.0.0.1:private/shop.git'))).version).toBe('main');
  });

  test('a host is never trusted on first use, and each failure names its cause', async () => {
    const [keys, closed] = [folderWith(), `ssh://127.0.0.1:${await freePort()}/x`];
    for (const [name, passphrase] of [
      ['other', ''],
      ['locked', 'passphrase'],
    ])
      await runProgram(
        await findProgram('ssh-keygen'),
        ['-t', 'ed25519', '-a', '1', '-N', passphrase, '-f', join(keys, name)],
        { timeoutMs: 30_000 },
      );
    const { other, 'other.pub': otherPublic, locked } = filesIn(keys);
    const failureWith = (credential, at = url) =>
      failureOf(newCache({ credentials: [{ url: at, ...credential }] }).resolve(git(at)));
    expect(
      await Promise.all([
        failureWith({ sshKey }),
        failureWith({ sshKey, knownHosts: `example.com ${otherPublic}` }),
        failureWith({ sshKey, knownHosts: `[127.0.0.1]:${sshd.port} ${otherPublic}` }),
        failureWith({ knownHosts }),
        failureWith({ knownHosts, sshKey: other }),
        failureWith({ knownHosts, sshKey: locked }),
        failureWith({ knownHosts, sshKey: otherPublic }),
        failureWith({ knownHosts, sshKey }, closed),
      ]),
    ).toEqual(
      [
        /^UntrustedHost: No SSH host key is known for /,
        /^UntrustedHost: .* is not in its known hosts/,
        /^UntrustedHost: .* is not the one in its known hosts/,
        /^AuthenticationFailed: .* needs a login/,
        /^AuthenticationFailed: .* refused the credential/,
        /^AuthenticationFailed: .*no passphrase/,
        /^AuthenticationFailed: .* must be a private key/,
        /^Unreachable: .*Connection refused/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });
});
