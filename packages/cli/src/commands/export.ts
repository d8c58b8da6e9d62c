import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { count, describeRef, Fault, formatYaml, containsSecretValues, messageOf, refOf, someOf } from '@flotilla/core';
import type { ExportRequest, Resource } from '@flotilla/core';
import { makeFolder } from '@flotilla/hub/files';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { fileNamer } from '../files/export-names.ts';
import { printResult, warn } from '../output/print.ts';

export async function run(flags: ClientFlags & ExportRequest & { out: string }): Promise<void> {
  const { cluster, includeSecrets, out } = flags;
  const { client } = await connect(flags);
  const { objects, withheld } = await client.export({ cluster, includeSecrets });
  const files = await writeFolder(out, objects).catch((error: unknown) => {
    throw new Fault('BadRequest', `Cannot export to ${out}: ${messageOf(error)}`);
  });
  if (withheld.length > 0) {
    const names = someOf(withheld.map(describeRef), 10);
    warn(`Left out for their Secret values: ${names}. To write those too, add --include-secrets.`);
  }
  printResult(flags, { files, withheld }, () => [`Exported ${count(files.length, 'object')} to ${out}.`]);
}

/** The folder must be empty: applying files left from an older export would bring back deleted objects. */
async function writeFolder(folder: string, objects: readonly Resource[]): Promise<string[]> {
  await makeFolder(folder);
  if ((await readdir(folder)).some((name) => !name.startsWith('.')))
    throw new Error('it is not empty, so nothing was written. Name a new or empty folder.');
  const nameOf = fileNamer();
  const files: string[] = [];
  for (const object of objects) {
    const file = join(folder, nameOf(refOf(object)));
    await writeFile(file, formatYaml(object), { flag: 'wx', mode: containsSecretValues(object) ? 0o600 : 0o666 });
    files.push(file);
  }
  return files;
}
