/** Writes the JSON Schemas of the policy kinds, which editors read. */
import { mkdir, writeFile } from 'node:fs/promises';
import { editorSchemas } from '../packages/hub/src/schemas/own-kinds.ts';

for (const [path, schema] of editorSchemas()) {
  const file = new URL(`../schemas/${path}`, import.meta.url);
  await mkdir(new URL('.', file), { recursive: true });
  await writeFile(file, `${JSON.stringify(schema, null, 2)}\n`);
}
