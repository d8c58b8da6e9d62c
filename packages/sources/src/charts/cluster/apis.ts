import { cached, grouped, isKind, joinApiVersion, scaleAt, splitApiVersion } from '@flotilla/core';
import type { GroupKind, JsonObject, KindInfo } from '@flotilla/core';

/** What every cluster serves and none can list and delete. Charts may ask for these too. A plural with a slash is a subresource. */
const unlisted: Record<string, Record<string, string>> = {
  v1: {
    bindings: 'Binding',
    componentstatuses: 'ComponentStatus',
    'nodes/proxy': 'NodeProxyOptions',
    'pods/attach': 'PodAttachOptions',
    'pods/eviction': 'Eviction',
    'pods/exec': 'PodExecOptions',
    'pods/portforward': 'PodPortForwardOptions',
    'pods/proxy': 'PodProxyOptions',
    'serviceaccounts/token': 'TokenRequest',
    'services/proxy': 'ServiceProxyOptions',
  },
  'authentication.k8s.io/v1': { selfsubjectreviews: 'SelfSubjectReview', tokenreviews: 'TokenReview' },
  'authorization.k8s.io/v1': {
    localsubjectaccessreviews: 'LocalSubjectAccessReview',
    selfsubjectaccessreviews: 'SelfSubjectAccessReview',
    selfsubjectrulesreviews: 'SelfSubjectRulesReview',
    subjectaccessreviews: 'SubjectAccessReview',
  },
};

/** One entry of discovery. */
interface ApiResource {
  apiVersion: string;
  plural: string;
  kind: string;
  /** Absent for what cannot be read. */
  info?: KindInfo;
}

function resourcesOf(info: KindInfo): ApiResource[] {
  return info.versions.flatMap((version) => {
    const apiVersion = joinApiVersion(info.group, version);
    const scale = scaleAt(info, version) ? [{ apiVersion, plural: `${info.plural}/scale`, kind: 'Scale' }] : [];
    return [{ apiVersion, plural: info.plural, kind: info.kind, info }, ...scale];
  });
}

const apisOfKinds = new WeakMap<readonly KindInfo[], Apis>();

/** The APIs of a cluster, as `.Capabilities.APIVersions` names them and as discovery describes them. */
export class Apis {
  /** Sorted. Each is `apps/v1` or `apps/v1/Deployment`. */
  readonly names: ReadonlySet<string>;
  readonly #byApiVersion: Map<string, ApiResource[]>;

  static of(kinds: readonly KindInfo[]): Apis {
    return cached(apisOfKinds, kinds, () => new Apis(kinds));
  }

  private constructor(private readonly kinds: readonly KindInfo[]) {
    const ofEveryCluster = Object.entries(unlisted).flatMap(([apiVersion, resources]) =>
      Object.entries(resources).map(([plural, kind]) => ({ apiVersion, plural, kind })),
    );
    const all = [...ofEveryCluster, ...kinds.flatMap(resourcesOf)];
    const distinct = [...new Map(all.map((one) => [`${one.apiVersion} ${one.plural}`, one])).values()];
    this.#byApiVersion = grouped(distinct, ({ apiVersion }) => apiVersion);
    this.names = new Set(distinct.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]).sort());
  }

  /** As they will be once the CRDs of these kinds are applied. */
  including(kinds: readonly KindInfo[]): Apis {
    return kinds.length === 0 ? this : new Apis([...this.kinds, ...kinds]);
  }

  /** Empty if the kind is not served. */
  versionsOf(kind: GroupKind): string[] {
    return this.kinds.filter((served) => isKind(served, kind)).flatMap(({ versions }) => versions);
  }

  findKind(apiVersion: string, kind: string): KindInfo | undefined {
    return this.#byApiVersion.get(apiVersion)?.find(({ info }) => info?.kind === kind)?.info;
  }

  findPlural(apiVersion: string, plural: string): KindInfo | undefined {
    return this.#byApiVersion.get(apiVersion)?.find((resource) => resource.plural === plural)?.info;
  }

  /** The aggregated discovery at `/api` or at `/apis`, from which Helm learns its capabilities. */
  groupList(root: 'api' | 'apis'): JsonObject {
    const versions = [...this.#byApiVersion]
      .map(([apiVersion, resources]) => ({ ...splitApiVersion(apiVersion), resources }))
      .filter(({ group }) => (group === '') === (root === 'api'));
    const items = [...grouped(versions, ({ group }) => group)].map(([group, ofGroup]) => ({
      metadata: { name: group },
      versions: ofGroup.map(({ version, resources }) => ({
        version,
        resources: resources.map(({ plural, kind, info }) => ({
          resource: plural,
          responseKind: { group, version, kind },
          scope: info?.namespaced ? 'Namespaced' : 'Cluster',
        })),
      })),
    }));
    return { apiVersion: 'apidiscovery.k8s.io/v2', kind: 'APIGroupDiscoveryList', items };
  }

  /** The plain discovery of one group and version, which `lookup` reads. */
  resourceList(apiVersion: string): JsonObject | undefined {
    const resources = this.#byApiVersion
      .get(apiVersion)
      ?.map(({ plural, kind, info }) => ({ name: plural, kind, namespaced: info?.namespaced ?? false }));
    return resources && { apiVersion: 'v1', kind: 'APIResourceList', groupVersion: apiVersion, resources };
  }
}

/** `['1', '34']` for `v1.34.1`. */
export const majorAndMinor = (version: string) => /(\d+)\.(\d+)/.exec(version)?.slice(1) ?? [];
