import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Child } from '../processes/child.ts';
import { freePort, loopback } from '../processes/free-port.ts';
import { respondsOk } from '../processes/responds-ok.ts';
import { findRegistry } from './find-registry.ts';
import { startTokenService, tokenIssuer } from './token-service.ts';
import { runIn, writeFiles, type Files } from './tools.ts';
import { login, serverCertificate, type WebOptions, type WebServer } from './web-server.ts';

/** bcrypt of the login's password, the only hash that the registry takes. */
const passwordHash = '$2b$04$FlotillaTestSaltValue.AteKbag9Y.Iv1OnY1k.BPN9DsHMDVPO';

export interface Registry {
  /** Such as `oci://127.0.0.1:20000`. */
  url: string;
  caBundle: string;
  /** Where a registry with `signIn: 'token'` sends its clients. It has a port of its own. */
  tokenService?: WebServer;
  /** Runs `helm package` and `helm push`. The chart is then at `URL/PATH/NAME`. */
  pushChart(path: string, chart: Files): Promise<void>;
  /** Runs `oras push URL/TARGET ...args` in a folder with these files. `target` is `NAME:TAG`. Gives the digest. */
  pushArtifact(target: string, files: Files, ...args: string[]): Promise<string>;
  stop(): Promise<void>;
}

export interface RegistryOptions extends WebOptions {
  /** With `basic`, every request needs the login. With `token`, a name that starts with `private/` does. */
  signIn?: 'basic' | 'token';
}

/** Runs the CNCF's OCI registry. */
export async function startRegistry(parent: string, { signIn, tls = true }: RegistryOptions = {}): Promise<Registry> {
  const [program, { cert, private: key }, port] = await Promise.all([findRegistry(), serverCertificate(), freePort()]);
  const folder = await mkdtemp(join(parent, 'registry-'));
  const [host, certificate] = [`${loopback}:${port}`, join(folder, 'certificate')];
  const tokenService = signIn === 'token' ? await startTokenService() : undefined;
  const auth = {
    basic: { htpasswd: { realm: 'registry', path: join(folder, 'htpasswd') } },
    token: { token: { realm: tokenService?.url, service: host, issuer: tokenIssuer, rootcertbundle: certificate } },
  };
  const config = {
    version: '0.1',
    storage: { filesystem: { rootdirectory: join(folder, 'data') } },
    http: { addr: host, tls: tls ? { certificate, key: join(folder, 'key') } : undefined },
    auth: signIn && auth[signIn],
  };
  const htpasswd = `${login.username}:${passwordHash}\n`;
  await writeFiles(folder, { certificate: cert, key, htpasswd, config: JSON.stringify(config) });
  const child = new Child({
    title: 'The registry',
    command: [program, 'serve', join(folder, 'config')],
    log: join(folder, 'log'),
  });
  await child.waitUntilReady(() => respondsOk(`${tls ? 'https' : 'http'}://${host}/`, { ca: cert }));

  const access = [
    ...(tls ? ['--ca-file', certificate] : ['--plain-http']),
    ...(signIn ? ['--username', login.username, '--password', login.password] : []),
  ];
  async function inFolderWith<T>(files: Files, use: (work: string) => Promise<T>): Promise<T> {
    const work = await mkdtemp(join(folder, 'push-'));
    await writeFiles(work, files);
    return use(work).finally(() => rm(work, { recursive: true }));
  }
  return {
    url: `oci://${host}`,
    caBundle: cert,
    tokenService,
    pushChart: (path, chart) =>
      inFolderWith(chart, async (work) => {
        const archive = (await runIn(work, 'helm', ['package', '.'])).replace(/^.*: /, '');
        await runIn(work, 'helm', ['push', archive, `oci://${host}/${path}`, ...access]);
      }),
    pushArtifact: (target, files, ...args) =>
      inFolderWith(files, (work) =>
        runIn(work, 'oras', ['push', `${host}/${target}`, ...args, ...access, '--format=go-template={{.digest}}']),
      ),
    async stop() {
      await Promise.all([child.stop(), tokenService?.stop()]);
    },
  };
}
