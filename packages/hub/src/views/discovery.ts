import {
  applicationKind,
  isBuiltInGroup,
  isHelmManaged,
  isTemplateKind,
  kindKey,
  splitApiVersion,
} from '@flotilla/core';
import type { KindInfo } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { kindsOfStoredCrds, objectsOfKind } from '../kinds/stored.ts';

/** The domains of the groups that come with OpenShift, GKE, EKS and k3s. Charts look for them to tell where they are. */
const platformDomains = [
  'openshift.io',
  'gke.io',
  'cloud.google.com',
  'eks.amazonaws.com',
  'vpcresources.k8s.aws',
  'k3s.cattle.io',
];

function isBuiltIn(kind: KindInfo): boolean {
  const isOfPlatform = platformDomains.some((domain) => `.${kind.group}`.endsWith(`.${domain}`));
  return isTemplateKind(kind) && (isBuiltInGroup(kind.group) || isOfPlatform);
}

/**
 * Helm renders a chart once, for what discovery lists, and the result may go to any member. So a kind that is built
 * into a cluster is listed only in the versions that every member serves.
 */
export function kindsForHelm(all: KindInfo[], reader: Reader): KindInfo[] {
  const members = reader.all('discoveries').map((row) => new Map(row.kinds.map((kind) => [kindKey(kind), kind])));
  const definedOnHub = new Set(kindsOfStoredCrds(reader).map(kindKey));

  return all.map((kind) => {
    const key = kindKey(kind);
    if (!isBuiltIn(kind) || definedOnHub.has(key)) return kind;
    const isEverywhere = (version: string) => members.every((served) => served.get(key)?.versions.includes(version));
    // Helm can neither upgrade nor uninstall a release that has an object of a kind that is not listed.
    const isInRelease = (version: string) =>
      objectsOfKind(reader, kind).some(
        ({ body }) => isHelmManaged(body) && splitApiVersion(body.apiVersion).version === version,
      );
    return { ...kind, versions: kind.versions.filter((version) => isEverywhere(version) || isInRelease(version)) };
  });
}

/** The kinds that discovery lists for a client. As on Karmada, `kubectl get karmada-io` names all of Karmada's kinds. */
export function discoverableKinds(all: KindInfo[], reader: Reader, userAgent: string | undefined): KindInfo[] {
  const listed = /^helm\b/i.test(userAgent ?? '') ? kindsForHelm(all, reader) : all;
  // kubectl takes the first group that has a name, and a delete that is meant for Argo CD must not end a whole application.
  const isAmbiguous = all.filter(({ plural }) => plural === applicationKind.plural).length > 1;
  const rank = ({ group }: KindInfo) => Number(isAmbiguous && group === applicationKind.group);
  return listed
    .toSorted((a, b) => rank(a) - rank(b))
    .map((kind) => (kind.group.endsWith('.karmada.io') ? { ...kind, categories: ['karmada-io'] } : kind));
}
