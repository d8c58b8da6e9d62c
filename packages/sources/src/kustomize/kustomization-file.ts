import type { Entry, Place } from '../reading/tree-reader.ts';
import { SourceError } from '../source-error.ts';

/** The folder's kustomization, and which of the three names it has there. */
export async function kustomizationIn({
  reader,
  entry: folder,
}: Place): Promise<{ name: string; entry: Entry } | undefined> {
  const found = [];
  for (const name of ['kustomization.yaml', 'kustomization.yml', 'Kustomization']) {
    const entry = await reader.find(name, folder);
    if (entry?.type === 'file') found.push({ name, entry });
  }
  if (found.length < 2) return found[0];
  const names = found.map(({ name }) => name).join(' and ');
  throw new SourceError('InvalidContent', `This folder has ${names}; keep one of them.`, { file: folder.name });
}
