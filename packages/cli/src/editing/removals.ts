import type { HubClient } from '@flotilla/client';
import { count, sameJson, someOf, type ClusterEdit } from '@flotilla/core';
import { confirmPreview, type ConfirmFlags } from '../input/confirm.ts';
import { printStderr, warn } from '../output/print.ts';
import { removalLines } from '../output/removals.ts';
import type { Edit, Edited } from './edit.ts';
import type { Selected } from './select.ts';

function editLines({ removals, reasons }: ClusterEdit): string[] {
  return [`This makes ${count(removals.length, 'removal')}: ${someOf(reasons)}`, ...removalLines(removals)];
}

/**
 * Makes a Cluster edit whose removals the deletion brake would hold: shows the removals, and confirms them with the
 * edit. Returns undefined, and changes nothing, if there is nothing to confirm.
 */
export async function editWithRemovals(
  client: HubClient,
  selected: readonly Selected[],
  edit: Edit,
  flags: ConfirmFlags,
): Promise<Edited[] | undefined> {
  const clusters = selected.map(({ object }) => edit(object));
  // The preview omits resourceVersion, so it survives a concurrent edit. The write keeps it, and so overwrites none.
  const unversioned = clusters.map((one) => ({ ...one, metadata: { ...one.metadata, resourceVersion: undefined } }));
  const preview = await client.editClusters({ clusters: unversioned, dryRun: true });
  if (preview.removals.length === 0 && flags.shown === undefined) return undefined;

  const promptFor = () => ({ lines: editLines(preview), needsAnswer: true });
  const { shown, asked } = await confirmPreview(flags, 'changed', async () => preview, promptFor);
  const result = await client.editClusters({ clusters, shown, confirmed: shown === undefined });
  if (!asked) for (const line of editLines(result)) printStderr(line);
  if (result.removals.some(({ dataBearing }) => dataBearing))
    warn('The deletion brake holds the data-bearing objects. See flotilla holds list.');
  return selected.map(({ kind, object }, index) => ({
    kind,
    object: result.clusters[index] ?? object,
    changed: !sameJson(clusters[index], object),
  }));
}
