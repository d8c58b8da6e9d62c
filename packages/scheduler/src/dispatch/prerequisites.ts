import {
  isBuiltInGroup,
  isKind,
  keyOf,
  kindDefinedBy,
  kindKey,
  kinds,
  listAt,
  refOfKey,
  stringAt,
} from '@flotilla/core';
import type { GroupKind, ObjectKey, ObjectRef, Resource } from '@flotilla/core';
import { needsOf, workKey, type Reader, type Report, type Work } from '@flotilla/store';

/** The agent's word on the Work as it is now, if it has given one. */
export function currentReport(work: Work): Report | undefined {
  return work.report?.generation === work.generation ? work.report : undefined;
}

function isWebhook({ group, kind }: GroupKind): boolean {
  return group === 'admissionregistration.k8s.io' && kind.endsWith('WebhookConfiguration');
}

/** What an operator needs in order to run. */
function mayBeOperator({ group, kind }: GroupKind): boolean {
  return group === 'apps' || group === 'rbac.authorization.k8s.io' || isKind({ group, kind }, kinds.serviceAccount);
}

/** How long an operator is kept for the finalizers of its resources, which it may not be the one to remove. */
const finalizerPatienceMs = 60_000;

function backendNamespaces(configuration: Resource | undefined): (string | undefined)[] {
  return listAt(configuration, 'webhooks').map((webhook) => stringAt(webhook, 'clientConfig', 'service', 'namespace'));
}

/** A Work that the member has had no fair chance to take yet. */
function isUnderWay(work: Work): boolean {
  const state = currentReport(work)?.state;
  return state === undefined || state === 'Retrying';
}

/** One cluster's unfinished removals: for each thing that must wait for some of them, the last of those. */
interface Removals {
  webhook?: Work;
  needing: Map<ObjectKey, Work>;
  customOfApplication: Map<string, Work>;
}

/**
 * The order in which Works reach a cluster, at one moment. Namespaces, CRDs and dependencies come before what needs
 * them and leave after it. Webhooks come after their bundle and leave first. Custom resources leave before their operator.
 */
export class Prerequisites {
  #definitions: Map<string, ObjectKey> | undefined;
  readonly #removals = new Map<string, Removals>();

  constructor(private readonly reader: Reader) {}

  /** A Work on the same cluster that must settle first, if there is one. */
  blocking(work: Work, now = Date.now()): Work | undefined {
    const ref = refOfKey(work.template);
    // The order to write nothing waits for nothing.
    if (work.options.suspended) return undefined;
    if (!work.tombstone) return isWebhook(ref) ? this.#blockingWebhook(work) : this.#blockingNeed(work);
    if (isWebhook(ref)) return undefined;
    const { webhook, needing, customOfApplication } = this.#removalsOn(work.cluster);
    const applications =
      mayBeOperator(ref) && now - work.tombstone.at < finalizerPatienceMs ? work.tombstone.applications : [];
    return (
      webhook ?? needing.get(work.template) ?? applications.map((name) => customOfApplication.get(name)).find(Boolean)
    );
  }

  /** A container or a dependency that is on the member already holds a Work up for one try only. */
  #blockingNeed({ cluster, template, dependencies }: Work): Work | undefined {
    return [...this.#containers(refOfKey(template)), ...(dependencies?.needs ?? [])]
      .flatMap((key) => this.reader.get('works', workKey(cluster, key)) ?? [])
      .find((needed) => !needed.tombstone && (needed.everApplied ? !currentReport(needed) : isUnderWay(needed)));
  }

  /** The Namespace and the CRD that an object cannot exist without. */
  #containers(ref: ObjectRef): ObjectKey[] {
    this.#definitions ??= this.#readDefinitions();
    const namespace =
      ref.namespace === '' ? undefined : keyOf({ ...kinds.namespace, namespace: '', name: ref.namespace });
    return [namespace, this.#definitions.get(kindKey(ref))].filter((key) => key !== undefined);
  }

  /** From revisions, since a CRD that is being removed has no template any more. */
  #readDefinitions(): Map<string, ObjectKey> {
    const definitions = new Map<string, ObjectKey>();
    for (const { template, manifest } of this.reader.find('revisions', 'kind', kindKey(kinds.crd))) {
      const kind = kindDefinedBy(manifest);
      if (kind) definitions.set(kindKey(kind), template);
    }
    return definitions;
  }

  #removalsOn(cluster: string): Removals {
    const known = this.#removals.get(cluster);
    if (known) return known;
    const removals: Removals = { needing: new Map(), customOfApplication: new Map() };
    for (const work of this.reader.find('works', 'cluster', cluster)) {
      if (!work.tombstone || currentReport(work)?.state === 'Failed') continue;
      const ref = refOfKey(work.template);
      if (isWebhook(ref) && isUnderWay(work)) removals.webhook = work;
      for (const key of [...this.#containers(ref), ...needsOf(work)]) removals.needing.set(key, work);
      if (!isBuiltInGroup(ref.group))
        for (const name of work.tombstone.applications) removals.customOfApplication.set(name, work);
    }
    this.#removals.set(cluster, removals);
    return removals;
  }

  /**
   * A new webhook waits until its whole bundle is applied, since it could lock out the correction of a part that
   * failed. One that is on the member already waits only for what is on its way: its change may be that correction.
   */
  #blockingWebhook(work: Work): Work | undefined {
    const own = this.reader.get('objects', work.template);
    const backends = backendNamespaces(this.reader.get('revisions', work.revision)?.manifest);
    return this.reader.find('works', 'cluster', work.cluster).findLast((other) => {
      const state = currentReport(other)?.state;
      if (other.tombstone || state === 'Applied') return false;
      const otherRef = refOfKey(other.template);
      if (isWebhook(otherRef)) return false;
      // What is parked behind a container is waited for through that container, which this webhook may be refusing.
      if (work.everApplied && (state || this.#blockingNeed(other))) return false;
      const template = this.reader.get('objects', other.template);
      const sameBundle =
        template?.applyId === own?.applyId || template?.applications.some((name) => own?.applications.includes(name));
      return sameBundle || (backends.includes(otherRef.namespace) && isUnderWay(other));
    });
  }
}
