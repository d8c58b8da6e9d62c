import { taintKeys, taintsOf, withTaints, type Resource, type Taint } from '@flotilla/core';
import type { Stored, StoredObject } from '@flotilla/store';
import type { Admitted } from '../../writes/admit.ts';
import type { Transaction } from '../../writes/transaction.ts';

/* A Cluster has two kinds of writer: its manifest, and the edits of those who run it. A manifest does not undo those. */

const maps = ['labels', 'annotations'] as const;

const taintName = ({ key, effect }: Taint) => `taints ${key}:${effect}`;

/** Each label, annotation and taint, by a name such as `labels env`, with its value. */
function settingsOf(cluster: Resource): Map<string, string> {
  return new Map<string, string>([
    ...maps.flatMap((map) =>
      Object.entries(cluster.metadata[map] ?? {}).map(([key, value]) => [`${map} ${key}`, value] as const),
    ),
    ...taintsOf(cluster).map((taint) => [taintName(taint), taint.value ?? ''] as const),
  ]);
}

type Written = Pick<StoredObject, 'body' | 'edited'>;

/** An edit, such as by `label` or `kubectl patch`, is stored as it is. What it sets is noted. */
function afterEdit(existing: Written, body: Resource): Written {
  const before = settingsOf(existing.body);
  const edited = [...settingsOf(body)]
    .filter(([name, value]) => existing.edited?.includes(name) || before.get(name) !== value)
    .map(([name]) => name);
  return { body, edited: edited.length > 0 ? edited : undefined };
}

/** A cordon and a drain end by `uncordon` alone. */
function withCordon(existing: Resource, manifest: Resource): Resource {
  return withTaintsOf(existing, manifest, ({ key }) => key === taintKeys.cordoned || key === taintKeys.draining);
}

function withTaintsOf(existing: Resource, manifest: Resource, isKept: (taint: Taint) => boolean): Resource {
  const named = new Map(taintsOf(manifest).map((taint) => [taintName(taint), taint]));
  const kept = taintsOf(existing).filter((taint) => isKept(taint) && !named.has(taintName(taint)));
  if (kept.length === 0) return manifest;
  // In the stored order, so that applying the same manifest again changes nothing.
  const known = taintsOf(existing).flatMap(
    (taint) => named.get(taintName(taint)) ?? (kept.includes(taint) ? taint : []),
  );
  return withTaints(manifest, [...new Set([...known, ...named.values()])]);
}

/** A manifest keeps what edits have set, unless it names that itself. From then on it is the manifest's to drop. */
function afterManifest(existing: Written, manifest: Resource): Written {
  const named = settingsOf(manifest);
  const edited = existing.edited?.filter((name) => !named.has(name)) ?? [];
  const metadata = { ...manifest.metadata };
  for (const map of maps) {
    const kept = Object.entries(existing.body.metadata[map] ?? {}).filter(([key]) => edited.includes(`${map} ${key}`));
    if (kept.length > 0) metadata[map] = { ...metadata[map], ...Object.fromEntries(kept) };
  }
  const body = withTaintsOf(existing.body, { ...manifest, metadata }, (taint) => edited.includes(taintName(taint)));
  return { body: withCordon(existing.body, body), edited: edited.length > 0 ? edited : undefined };
}

/** Field managers that write from a file, and send what has changed in it as a patch. */
const patchingAppliers = /^(kubectl-client-side-apply|helm|argocd)/;

/** The Cluster to store for this write. */
export function clusterAfter(
  { atomic, manager }: Pick<Transaction, 'atomic' | 'manager'>,
  existing: Stored<'objects'>,
  { body, uid, resourceVersion, readFromServer, claim }: Admitted,
): Written {
  const wasRead = readFromServer && uid === existing.uid;
  // Whoever has just read the Cluster, and applies it without a label, means that label to go.
  if (atomic && wasRead && Number(resourceVersion) >= existing.version)
    return afterEdit(existing, withCordon(existing.body, body));
  const isManifest = atomic || !wasRead || (claim && 'after' in claim) || patchingAppliers.test(manager);
  return isManifest ? afterManifest(existing, body) : afterEdit(existing, body);
}
