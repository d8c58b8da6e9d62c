/** Writes the manual's generated sections from the source. A test fails while the two differ. */
import { readFile, writeFile } from 'node:fs/promises';
import { generatedSections, withSections } from './docs/generated.ts';

for (const [page, sections] of Object.entries(generatedSections)) {
  const file = new URL(`../${page}`, import.meta.url);
  await writeFile(file, withSections(await readFile(file, 'utf8'), sections));
}
