import { cached, isBuiltInGroup, isKind, keyOf, kindDefinedBy, kindKey, kinds, refOfKey } from '@flotilla/core';
import type { GroupKind, ObjectKey, ObjectRef } from '@flotilla/core';
import { needsOf, workKey, type Binding, type Reader, type Work } from '@flotilla/store';
import { byCluster } from '../by-cluster.ts';
import { rolloutsOf } from '../variants/variants.ts';
import { applicationsOf } from '../works/groups.ts';
import { currentReport } from '../works/health.ts';
import { hasBackends, isBackendOf, isWebhook, servicesCalledBy } from './backends.ts';

/** Whether an operator may need an object of this kind in order to run. */
function mayBeOperator({ group, kind }: GroupKind): boolean {
  return group === 'apps' || group === 'rbac.authorization.k8s.io' || isKind({ group, kind }, kinds.serviceAccount);
}

/** How long a workload stays for finalizers of custom resources whose CRD is elsewhere. It may not be their operator. */
const finalizerGraceMs = 60_000;

/** Whether the agent has not tried the Work yet, or is retrying it. */
function isUnderWay(work: Work): boolean {
  const state = currentReport(work)?.state;
  return state === undefined || state === 'Retrying';
}

/** Whether the template is a Namespace or a CRD. */
export function isContainer(template: ObjectKey): boolean {
  const ref = refOfKey(template);
  return isKind(ref, kinds.namespace) || isKind(ref, kinds.crd);
}

/** Whether the write of this Work may wait for more than a Namespace or a CRD. */
export function mayWaitForAnyWork({ template, dependencies }: Work): boolean {
  return dependencies !== undefined || hasBackends(refOfKey(template));
}

type Blocker = Pick<Work, 'template'>;

/** One cluster's unfinished removals, indexed by what must wait for them. Each entry keeps only the last such removal. */
interface Removals {
  webhook?: Work;
  needing: Map<ObjectKey, Work>;
  customOfApplication: Map<string, Work>;
  /** Like `customOfApplication`, but by the applications that contain the resource's CRD. */
  ownOfApplication: Map<string, Work>;
}

/**
 * The order in which Works reach a cluster. Namespaces, CRDs and dependencies arrive before what needs them, and leave
 * after it. Webhooks arrive after their bundle and leave first. Custom resources leave before their operator.
 */
export class Prerequisites {
  #definitions: Map<string, ObjectKey> | undefined;
  #waitingBindings: Binding[] | undefined;
  readonly #removals = new Map<string, Removals>();

  constructor(private readonly reader: Reader) {}

  /** A template that must settle on the same cluster first, if there is one. */
  blocking(work: Work, now = Date.now()): Blocker | undefined {
    const ref = refOfKey(work.template);
    // A suspension must reach the agent at once.
    if (work.options.suspended) return undefined;
    if (!work.tombstone) return hasBackends(ref) ? this.#blockingCaller(work) : this.#blockingNeed(work);
    if (isWebhook(ref)) return undefined;
    const removals = cached(this.#removals, work.cluster, () => this.#removalsOn(work.cluster));
    const { webhook, needing, customOfApplication, ownOfApplication } = removals;
    const resources =
      now - work.tombstone.at < finalizerGraceMs ? [ownOfApplication, customOfApplication] : [ownOfApplication];
    const applications = mayBeOperator(ref) ? work.tombstone.applications : [];
    const served = applications.flatMap((name) => resources.flatMap((byApplication) => byApplication.get(name) ?? []));
    return webhook ?? needing.get(work.template) ?? served[0];
  }

  /** The Namespace, CRD or dependency that the Work waits for. One that is already on the member gets only one try. */
  #blockingNeed({ cluster, template, dependencies }: Work): Work | undefined {
    return [...this.#containers(refOfKey(template)), ...(dependencies?.needs ?? [])]
      .flatMap((key) => this.reader.get('works', workKey(cluster, key)) ?? [])
      .find((needed) => !needed.tombstone && (needed.everApplied ? !currentReport(needed) : isUnderWay(needed)));
  }

  /** The Namespace and the CRD that an object cannot exist without. */
  #containers(ref: ObjectRef): ObjectKey[] {
    const namespace =
      ref.namespace === '' ? undefined : keyOf({ ...kinds.namespace, namespace: '', name: ref.namespace });
    return [namespace, this.#definitionOf(ref)].filter((key) => key !== undefined);
  }

  /** Reads the rendered manifests, because a CRD that is being removed no longer has a template. */
  #definitionOf(kind: GroupKind): ObjectKey | undefined {
    this.#definitions ??= new Map(
      this.reader.find('manifests', 'kind', kindKey(kinds.crd)).flatMap(({ template, manifest }) => {
        const defined = kindDefinedBy(manifest);
        return defined ? [[kindKey(defined), template]] : [];
      }),
    );
    return this.#definitions.get(kindKey(kind));
  }

  #removalsOn(cluster: string): Removals {
    const removals: Removals = { needing: new Map(), customOfApplication: new Map(), ownOfApplication: new Map() };
    for (const work of this.reader.find('works', 'cluster', cluster)) {
      if (!work.tombstone || currentReport(work)?.state === 'Failed') continue;
      const ref = refOfKey(work.template);
      if (isWebhook(ref) && isUnderWay(work)) removals.webhook = work;
      for (const key of [...this.#containers(ref), ...needsOf(work)]) removals.needing.set(key, work);
      if (isBuiltInGroup(ref.group)) continue;
      const definition = this.#definitionOf(ref);
      const definers = definition === undefined ? [] : applicationsOf(this.reader, definition);
      for (const name of work.tombstone.applications) removals.customOfApplication.set(name, work);
      for (const name of definers) removals.ownOfApplication.set(name, work);
    }
    return removals;
  }

  /**
   * What a webhook or APIService waits for. If new, it waits for the Services that it calls and the workloads behind
   * them. A new webhook also waits for its whole bundle, since it could reject the fix for a part that failed. If it is
   * already on the member, it waits only for what is in flight or still at the gate, since it may be that fix.
   */
  #blockingCaller(work: Work): Blocker | undefined {
    const { reader } = this;
    const { cluster, everApplied } = work;
    const own = isWebhook(refOfKey(work.template)) ? reader.get('objects', work.template) : undefined;
    const services = servicesCalledBy(reader.get('manifests', work.manifestId)?.manifest);
    const namespaces = services.all.map((service) => refOfKey(service).namespace);
    const manifestOf = (key: ObjectKey) =>
      reader.get('manifests', reader.get('works', workKey(cluster, key))?.manifestId ?? '')?.manifest ??
      reader.get('objects', key)?.body;
    const isBackend = (key: ObjectKey) => isBackendOf(services.vital, key, manifestOf);
    const isInBundle = (key: ObjectKey) => {
      const other = reader.get('objects', key);
      const sharesApplication = other?.applications.some((name) => own?.applications.includes(name));
      return own !== undefined && (other?.applyId === own.applyId || sharesApplication);
    };

    const released = reader.find('works', 'cluster', cluster).findLast((other) => {
      const state = currentReport(other)?.state;
      if (other.tombstone || state === 'Applied') return false;
      const otherRef = refOfKey(other.template);
      if (hasBackends(otherRef)) return false;
      // Do not wait for a Work that is parked behind its Namespace or CRD, which this webhook may be rejecting.
      if (everApplied && (state || this.#blockingNeed(other))) return false;
      const isNearby = namespaces.includes(otherRef.namespace) && isUnderWay(other);
      return isNearby || isInBundle(other.template) || (!other.everApplied && isBackend(other.template));
    });
    // A template that waits for the same rollout belongs to another revision, perhaps one that was rolled back.
    const rollouts = rolloutsOf(reader, work.template);
    const isOfOtherRevision = ({ template, waitReasons }: Binding) =>
      byCluster(waitReasons).get(cluster)?.kind === 'Rollout' &&
      rolloutsOf(reader, template).some((one) => rollouts.includes(one));
    const isNeeded = ({ template }: Binding) =>
      isBackend(template) || (!everApplied && isInBundle(template) && !hasBackends(refOfKey(template)));
    return released ?? this.#unreleasedOn(cluster).find((binding) => !isOfOtherRevision(binding) && isNeeded(binding));
  }

  /** The templates that wait at the gate for a cluster that has no copy of them. */
  #unreleasedOn(cluster: string): Binding[] {
    this.#waitingBindings ??= this.reader.all('bindings').filter(({ waitReasons }) => waitReasons);
    return this.#waitingBindings.filter(
      ({ template, waitReasons }) =>
        byCluster(waitReasons).has(cluster) && !this.reader.get('works', workKey(cluster, template)),
    );
  }
}
