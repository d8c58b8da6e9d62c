import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mapAt, parseJson, type JsonObject } from '@flotilla/core';
import { startFleet } from '@flotilla/sandbox';
import { Agent, request } from 'undici';

export type Read = (path: string, accept?: string) => Promise<JsonObject>;

/** Runs a bare API server for as long as `use` takes. */
export async function withServer(use: (read: Read) => Promise<void>): Promise<void> {
  const directory = await mkdtemp(join(tmpdir(), 'flotilla-kinds-'));
  const fleet = await startFleet({
    names: ['reference'],
    directory,
    onInstall: (packages) => console.error(`Installing ${packages.join(', ')} from conda-forge...`),
  });
  try {
    for (const { server, token, certificateAuthority } of fleet.clusters) {
      const dispatcher = new Agent({ connect: { ca: certificateAuthority } });
      await use(async (path, accept = 'application/json') => {
        const headers = { authorization: `Bearer ${token}`, accept };
        const { body } = await request(server + path, { dispatcher, headers });
        return mapAt(parseJson(await body.text()));
      });
      await dispatcher.close();
    }
  } finally {
    await fleet.stop();
    await rm(directory, { recursive: true });
  }
}
