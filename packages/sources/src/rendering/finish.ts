import type { ParsedManifest } from '@flotilla/core';
import { refuseCiphertext } from '../decrypting/ciphertext.ts';
import { applyOverlay, overlayField, type Overlay } from '../kustomize/overlay.ts';
import type { RenderContext } from '../reading/context.ts';
import { inTurns } from '../reading/in-turns.ts';
import { SourceError } from '../source-error.ts';

/** An empty render is taken for a mistake, since applying it would prune everything. */
export function requireObjects(manifests: readonly ParsedManifest[], file: string): void {
  if (manifests.length === 0) throw new SourceError('RenderFailed', 'This gives no object.', { file });
}

/** The last steps of every render: `spec.kustomize`, and the check that nothing is still encrypted. */
export async function finish(
  rendered: ParsedManifest[],
  overlay: Overlay | undefined,
  context: RenderContext,
): Promise<ParsedManifest[]> {
  const manifests = overlay ? await applyOverlay(overlay, rendered, context) : rendered;
  requireObjects(manifests, overlayField);
  for await (const manifest of inTurns(manifests)) refuseCiphertext(manifest);
  return manifests;
}
