import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { Fault } from '@flotilla/core';
import type { FastifyInstance } from 'fastify';
import { sendCompressed } from './compressed.ts';

const contentSecurityPolicy = [
  "default-src 'none'",
  ...['script', 'style', 'font', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((directive) => `${directive} 'none'`),
  // No Trusted Types policy is allowed, so no string can become markup or code.
  "require-trusted-types-for 'script'",
].join('; ');

const headers = {
  'content-security-policy': contentSecurityPolicy,
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

const mediaTypes: Record<string, string> = {
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/** Serves the dashboard's files. Any path outside assets/ gets index.html, since the page does its own routing. */
export function pageRoutes(server: FastifyInstance, folder: string): void {
  const assets = join(folder, 'assets');

  server.get('/ui', (_request, reply) => reply.redirect('/ui/'));

  server.get<{ Params: { '*': string } }>('/ui/*', async (request, reply) => {
    void reply.headers(headers);
    const [, name] = /^assets\/(.*)$/s.exec(request.params['*']) ?? [];
    if (name === undefined) {
      void reply.header('cache-control', 'no-cache');
      return sendCompressed(reply, 'text/html; charset=utf-8', await readFile(join(folder, 'index.html')));
    }
    // The name must be in the folder's listing, so no path can lead out of the folder.
    const type = (await readdir(assets)).includes(name) ? mediaTypes[extname(name)] : undefined;
    if (!type) throw new Fault('NotFound', 'The dashboard has no such file. If the hub was upgraded, reload the page.');
    // An asset's name contains a hash of its content, so it can be cached for ever.
    void reply.header('cache-control', 'public, max-age=31536000, immutable');
    return sendCompressed(reply, type, await readFile(join(assets, name)));
  });
}
