import { kinds, pathOf, helmReleaseAnnotations } from '@flotilla/core';
import type { JsonObject, ObjectRef, Resource } from '@flotilla/core';
import type { HelmReleaseRef } from '@flotilla/store';
import { fencedPatch } from '../fencing/fence.ts';
import { hasStatus, isMissingRight, MemberError, unlessForbidden } from '../member/connection.ts';
import { listItems, type Member } from '../member/member.ts';
import { annotationOf, labelOf, nameOf } from '../member/metadata.ts';
import { decodeRelease, encodeRelease, releaseWithout, renderedIn, type Storage } from './helm-record.ts';

interface HelmRevision {
  path: string;
  storage: Storage;
  record: JsonObject;
  release: JsonObject;
}

export function releaseOf(live: JsonObject): HelmReleaseRef | undefined {
  const name = annotationOf(live, helmReleaseAnnotations.name);
  const namespace = annotationOf(live, helmReleaseAnnotations.namespace);
  const fluxNamespace = labelOf(live, 'helm.toolkit.fluxcd.io/namespace');
  return name && namespace ? { name, namespace, fluxNamespace } : undefined;
}

async function revisionsIn({ connection }: Member, { name, namespace }: HelmReleaseRef, storage: Storage) {
  const kind = storage === 'Secret' ? kinds.secret : kinds.configMap;
  // The name comes from an annotation, which may hold anything.
  if (!/^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i.test(name) || !/^[a-z\d-]+$/.test(namespace)) return [];
  const list = { path: pathOf(kind, { namespace }), query: { labelSelector: `owner=helm,name=${name}` } };
  const revisions: HelmRevision[] = [];
  for await (const record of listItems(connection, list)) {
    const path = pathOf(kind, { namespace, name: nameOf(record) });
    const release = decodeRelease(record, storage);
    if (release) revisions.push({ path, storage, record, release });
  }
  return revisions;
}

/** Newest first. Revisions are in Secrets, or else ConfigMaps. Flux may keep them in its HelmRelease's namespace. */
async function revisionsOf(member: Member, release: HelmReleaseRef): Promise<HelmRevision[]> {
  const inSecretsOf = (namespace: string) =>
    revisionsIn(member, { ...release, namespace }, 'Secret').catch(explainMissingRight(release));
  let revisions = await inSecretsOf(release.namespace);
  if (revisions.length === 0 && release.fluxNamespace) revisions = await inSecretsOf(release.fluxNamespace);
  if (revisions.length === 0)
    revisions = (await revisionsIn(member, release, 'ConfigMap').catch(unlessForbidden)) ?? [];
  const numberOf = ({ record }: HelmRevision) => Number(labelOf(record, 'version'));
  return revisions.sort((a, b) => numberOf(b) - numberOf(a));
}

const explainMissingRight = (release: HelmReleaseRef) => (error: unknown) => {
  if (!isMissingRight(error)) throw error;
  const need = `The Helm release ${release.namespace}/${release.name} could delete this object, and to take it out of that release the agent must list and patch its Secrets`;
  throw new MemberError(`${need}: ${error.message}`, error.status, error.details);
};

/** The object as Helm may have applied it: from the deployed revision, and any failed or pending ones since. */
export async function renderedByHelm(member: Member, release: HelmReleaseRef, ref: ObjectRef): Promise<Resource[]> {
  const revisions = await revisionsOf(member, release);
  const deployed = revisions.findIndex(({ record }) => labelOf(record, 'status') === 'deployed');
  return revisions
    .slice(0, deployed === -1 ? undefined : deployed + 1)
    .flatMap((revision) => renderedIn(revision.release, ref) ?? []);
}

/** Serializes edits of release records. A release's objects are adopted concurrently, so their edits would conflict. */
const lastEdits = new WeakMap<Member, Promise<unknown>>();

/**
 * Removes an object from every revision of a release. `helm uninstall` deletes whatever the record lists, and ignores
 * marks on the live object. Older revisions matter because `helm rollback` makes one of them the newest.
 */
export function removeFromRelease(member: Member, release: HelmReleaseRef, ref: ObjectRef): Promise<void> {
  const edit = async () => {
    const edits = (await revisionsOf(member, release)).map((revision) => removeFromRevision(member, revision, ref));
    await Promise.all(edits).catch(explainMissingRight(release));
  };
  const edited = (lastEdits.get(member) ?? Promise.resolve()).then(edit, edit);
  lastEdits.set(member, edited);
  return edited;
}

async function removeFromRevision({ connection }: Member, revision: HelmRevision, ref: ObjectRef) {
  const { path, storage, record, release } = revision;
  const rest = releaseWithout(release, ref);
  if (!rest) return;
  const patch = { data: { release: encodeRelease(rest, storage) } };
  await connection.sendIfPresent(fencedPatch(path, 'merge', patch, record)).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
    throw new MemberError('Something else is changing the Helm release that had this object', 503);
  });
}
