import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { join, normalize } from 'node:path';
import { runIn, writeFiles, type Files } from './tools.ts';
import { admits, startWebServer, type WebOptions, type WebServer } from './web-server.ts';

export interface ChartRepository extends WebServer {
  /**
   * Packages each chart with Helm, and writes the index of the repository at `URL/PATH`.
   * A path that starts with `private/` needs the login.
   */
  publish(path: string, ...charts: Files[]): Promise<void>;
}

/** Serves the files in a folder, with ETags. */
export async function startChartRepository(folder: string, options?: WebOptions): Promise<ChartRepository> {
  const server = await startWebServer(async (request, response) => {
    if (!admits(request, response)) return;
    const [path = ''] = (request.url ?? '').split('?');
    const content = await readFile(join(folder, normalize(decodeURIComponent(path)))).catch(() => undefined);
    if (!content) return void response.writeHead(404).end();
    const etag = `"${createHash('sha256').update(content).digest('hex')}"`;
    response.writeHead(request.headers['if-none-match'] === etag ? 304 : 200, { etag }).end(content);
  }, options);
  return {
    ...server,
    async publish(path, ...charts) {
      const destination = join(folder, path);
      await mkdir(destination, { recursive: true });
      const work = await mkdtemp(join(folder, '.charts-'));
      for (const [index, files] of charts.entries()) await writeFiles(join(work, String(index)), files);
      await runIn(work, 'helm', ['package', '--destination', destination, ...Object.keys(charts)]);
      await runIn(work, 'helm', ['repo', 'index', destination]);
      await rm(work, { recursive: true });
    },
  };
}
