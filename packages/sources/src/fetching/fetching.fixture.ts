import { mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { startWebServer } from '@flotilla/sandbox/sources';
import { afterAll, onTestFinished } from 'vitest';
import { findProgram, folderWith } from '../programs/programs.fixture.ts';
import { SourceCache } from './source-cache.ts';

/** Starts a server in a new folder. Both last until the file's tests have ended. */
export async function serverForFile(start, ...args) {
  const folder = mkdtempSync(join(tmpdir(), 'flotilla-test-'));
  const server = await start(folder, ...args);
  afterAll(async () => {
    await server.stop();
    rmSync(folder, { recursive: true });
  });
  return { ...server, folder };
}

/** A server that answers as this test says. */
export async function webServer(handle, options) {
  const server = await startWebServer(handle, options);
  onTestFinished(() => server.stop());
  return server;
}

/** A server that redirects each path to the same one under `url`. */
export const redirectingTo = (url, options) =>
  webServer((request, response) => response.writeHead(302, { location: url + request.url }).end(), options);

/** The credential that trusts a server, with whatever is added. */
export const trusting = ({ url, caBundle }, more = {}) => ({ url, caBundle, ...more });

/** The text of each file in a folder, and `-> TARGET` for each link. */
export function filesIn(folder, root = folder) {
  return Object.fromEntries(
    readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return Object.entries(filesIn(path, root));
      return [[relative(root, path), entry.isFile() ? readFileSync(path, 'utf8') : `-> ${readlinkSync(path)}`]];
    }),
  );
}

/** An empty cache for the current test. Its `resolve` and `fetch` each use a Fetcher of their own. */
export function newCache(defaultAccess = {}, options = {}) {
  const folder = options.folder ?? folderWith();
  const cache = new SourceCache({ folder, findProgram, ...options });
  onTestFinished(() => cache.close());
  const use = (work, access = defaultAccess) => cache.withFetcher(access, work);
  return {
    folder,
    use,
    close: () => cache.close(),
    resolve: (reference, access) => use((fetcher) => fetcher.resolve(reference), access),
    /** Gives the tree with its `files`. */
    fetch: (source, access) =>
      use((fetcher) => fetcher.fetch(source).then((tree) => ({ ...tree, files: filesIn(tree.folder) })), access),
  };
}

/** `REASON: message` of a promise that must reject. */
export const failureOf = (promise) =>
  promise.then(
    () => 'It succeeded.',
    (error) => `${error.reason}: ${error.message}`,
  );

export const chartFiles = (name, version) => ({
  'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
  'values.yaml': `release: ${version}\n`,
});
