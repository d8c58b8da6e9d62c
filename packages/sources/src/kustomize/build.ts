import { posix } from 'node:path';
import { mapAt, mergePatch, someOf, stringAt, type ParsedManifest } from '@flotilla/core';
import { withScratchFolder } from '../programs/janitor.ts';
import type { RenderContext } from '../reading/context.ts';
import type { Place } from '../reading/tree-reader.ts';
import { SourceError } from '../source-error.ts';
import { buildFolder } from './folder-loader.ts';
import type { Remotes } from './remotes.ts';
import { Stage } from './stage.ts';

/** What `kustomize build` gives for the folder. */
export async function buildKustomization(
  folder: Place,
  remotes: Remotes,
  context: RenderContext,
): Promise<ParsedManifest[]> {
  const decrypted = new Set<string>();
  const attempt = (redact: boolean) =>
    withScratchFolder(async (root) => {
      const stage = new Stage(root);
      const built = await buildFolder(folder, { context: { ...context, redact }, stage, remotes, decrypted });
      return built.map((manifest) => withRealOrigins(manifest, stage, folder));
    });
  try {
    return await attempt(context.redact);
  } catch (error) {
    const mayQuoteSecret = error instanceof SourceError && error.reason === 'RenderFailed' && decrypted.size > 0;
    if (!mayQuoteSecret || context.redact) throw error;
    // Most mistakes show with placeholders too, and that error is safe to give.
    await attempt(true);
    const why = `kustomize fails on a value in ${someOf([...decrypted])}. Its message is withheld, since it may show that value.`;
    throw new SourceError('RenderFailed', why, error.location);
  }
}

/** kustomize writes these if a kustomization's `buildMetadata` asks for them. */
const originAnnotations = ['config.kubernetes.io/origin', 'alpha.config.kubernetes.io/transformations'];

function withRealOrigins(manifest: ParsedManifest, stage: Stage, { entry }: Place): ParsedManifest {
  const fromFolder = (name: string) =>
    name.includes('//') ? name : posix.relative(`/${entry.path}`, `/${name.replace(/:\d+ \(inline\)$/, '')}`);
  const origins = originAnnotations.flatMap((key) => {
    const text = stringAt(manifest.value, 'metadata', 'annotations', key);
    return text === undefined ? [] : [[key, stage.withRealNames(text, fromFolder)]];
  });
  if (origins.length === 0) return manifest;
  return {
    ...manifest,
    value: mapAt(mergePatch(manifest.value, { metadata: { annotations: Object.fromEntries(origins) } })),
  };
}
