/** Writes the tables of built-in kinds, their fields and their protobuf numbers, from a real API server. */
import { writeFile } from 'node:fs/promises';
import { compareText, stringAt, stringifyJson } from '@flotilla/core';
import { findPrograms } from '@flotilla/sandbox';
import { readKinds } from './kinds/discovery.ts';
import { readMessages } from './kinds/messages.ts';
import { withServer } from './kinds/server.ts';
import { readTypes } from './kinds/types.ts';

const save = (path: string, text: string) => writeFile(new URL(`../packages/${path}`, import.meta.url), `${text}\n`);

/** One entry to a line, so that a new version of Kubernetes makes a readable diff. */
function table(entries: object): string {
  const sorted = Object.entries(entries).sort(([a], [b]) => compareText(a, b));
  return `{\n${sorted.map(([key, value]) => `  "${key}": ${stringifyJson(value)}`).join(',\n')}\n}`;
}

await withServer(async (read) => {
  const [kinds, types, version] = await Promise.all([readKinds(read), readTypes(read), read('/version')]);
  const messages = await readMessages((await findPrograms(['kube-apiserver']))['kube-apiserver'], types);
  const kubernetes = /^v[\d.]+/.exec(stringAt(version, 'gitVersion') ?? '')?.[0];
  await save('core/src/kinds/built-in.json', `[\n${kinds.map((kind) => `  ${JSON.stringify(kind)}`).join(',\n')}\n]`);
  await save(
    'apiserver/src/schemas/tables/types.json',
    `{"kubernetes": "${kubernetes}",\n"kinds": ${table(types.kinds)},\n"types": ${table(types.types)}}`,
  );
  await save('apiserver/src/schemas/tables/messages.json', table(messages));
  console.log(`Wrote ${kinds.length} kinds of Kubernetes ${kubernetes}.`);
});
