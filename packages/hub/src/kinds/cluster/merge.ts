import type { Admitted } from '@flotilla/apiserver';
import { taintKeys, taintsOf, withTaints, type Resource, type Taint } from '@flotilla/core';
import type { Stored } from '@flotilla/store';
import type { Merged } from '../descriptor.ts';

/* A Cluster is written both from a manifest and by commands such as `label` and `cordon`. Applying the manifest must not undo such edits. */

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

/** An edit, such as by `label` or `kubectl patch`, is stored as it is. `edited` records what it sets. */
function afterEdit(existing: Merged, body: Resource): Merged {
  const before = settingsOf(existing.body);
  const edited = [...settingsOf(body)]
    .filter(([name, value]) => existing.edited?.includes(name) || before.get(name) !== value)
    .map(([name]) => name);
  return { body, edited: edited.length > 0 ? edited : undefined };
}

/** A cordon or a drain, which only `uncordon` ends. */
const isCordon = ({ key }: Taint) => key === taintKeys.cordoned || key === taintKeys.draining;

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

/** Keeps what edits have set. Once the manifest names such a label or taint, the manifest owns it, and may drop it later. */
function afterManifest(existing: Merged, manifest: Resource): Merged {
  const named = settingsOf(manifest);
  const edited = existing.edited?.filter((name) => !named.has(name)) ?? [];
  const metadata = { ...manifest.metadata };
  for (const map of maps) {
    const kept = Object.entries(existing.body.metadata[map] ?? {}).filter(([key]) => edited.includes(`${map} ${key}`));
    if (kept.length > 0) metadata[map] = { ...metadata[map], ...Object.fromEntries(kept) };
  }
  const body = withTaintsOf(existing.body, { ...manifest, metadata }, (taint) => edited.includes(taintName(taint)));
  return { body: withTaintsOf(existing.body, body, isCordon), edited: edited.length > 0 ? edited : undefined };
}

/** Field managers that write from a file, and send what has changed in it as a patch. */
const patchingAppliers = /^(kubectl-client-side-apply|helm|argocd)/;

/** The Cluster to store for this write. */
export function clusterAfter(
  { atomic, manager }: { manager: string; atomic?: boolean },
  existing: Stored<'objects'>,
  { body, uid, resourceVersion, readFromServer, managers }: Admitted,
): Merged {
  const wasRead = readFromServer && uid === existing.uid;
  // Whoever has just read the Cluster, and applies it without a label, means that label to go.
  if (atomic && wasRead && Number(resourceVersion) >= existing.version)
    return afterEdit(existing, withTaintsOf(existing.body, body, isCordon));
  const isManifest = atomic || !wasRead || (managers && 'after' in managers) || patchingAppliers.test(manager);
  return isManifest ? afterManifest(existing, body) : afterEdit(existing, body);
}
