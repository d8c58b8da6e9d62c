import { isKind, keyOf, kindDefinedBy, kindKey, kinds, listAt, refOfKey, stringAt } from '@flotilla/core';
import type { GroupKind, ObjectKey, ObjectRef, Resource } from '@flotilla/core';
import { workKey, type Reader, type Report, type Work } from '@flotilla/store';

/** The agent's word on the Work as it is now, if it has given one. */
export function currentReport(work: Work): Report | undefined {
  return work.report?.generation === work.generation ? work.report : undefined;
}

function isWebhook({ group, kind }: GroupKind): boolean {
  return group === 'admissionregistration.k8s.io' && kind.endsWith('WebhookConfiguration');
}

function backendNamespaces(configuration: Resource | undefined): (string | undefined)[] {
  return listAt(configuration, 'webhooks').map((webhook) => stringAt(webhook, 'clientConfig', 'service', 'namespace'));
}

/** A Work that the member has had no fair chance to take yet. */
function isUnderWay(work: Work): boolean {
  const state = currentReport(work)?.state;
  return state === undefined || state === 'Retrying';
}

/**
 * The order in which Works reach a cluster, at one moment. Namespaces and CRDs come before what needs them and leave
 * after it. Webhooks come after their bundle and leave before everything else.
 */
export class Prerequisites {
  #definitions: Map<string, ObjectKey> | undefined;
  readonly #removals = new Map<string, { work: Work; ref: ObjectRef }[]>();

  constructor(private readonly reader: Reader) {}

  /** A Work on the same cluster that must settle first, if there is one. */
  blocking(work: Work): Work | undefined {
    const ref = refOfKey(work.template);
    if (work.tombstone) return this.#blockingRemoval(work, ref);
    if (isWebhook(ref)) return this.#blockingWebhook(work);
    return this.#containers(ref)
      .flatMap((key) => this.reader.get('works', workKey(work.cluster, key)) ?? [])
      .find((container) => !container.tombstone && isUnderWay(container));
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

  #blockingRemoval(work: Work, ref: ObjectRef): Work | undefined {
    if (isWebhook(ref)) return undefined;
    const removals = this.#removalsOn(work.cluster);
    const [first] = removals;
    if (first && isWebhook(first.ref)) return first.work;
    if (!isKind(ref, kinds.namespace) && !isKind(ref, kinds.crd)) return undefined;
    return removals.findLast((other) => this.#containers(other.ref).includes(work.template))?.work;
  }

  /** The removals that are not stuck, with the webhooks that are under way first. */
  #removalsOn(cluster: string): { work: Work; ref: ObjectRef }[] {
    const removals =
      this.#removals.get(cluster) ??
      this.reader
        .find('works', 'cluster', cluster)
        .filter((work) => work.tombstone && currentReport(work)?.state !== 'Failed')
        .map((work) => ({ work, ref: refOfKey(work.template) }))
        .filter(({ work, ref }) => !isWebhook(ref) || isUnderWay(work))
        .sort((a, b) => Number(isWebhook(b.ref)) - Number(isWebhook(a.ref)));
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
    const isNew = work.report === undefined;
    return this.reader.find('works', 'cluster', work.cluster).findLast((other) => {
      const state = currentReport(other)?.state;
      if (other.tombstone || state === 'Applied' || (state && !isNew)) return false;
      const otherRef = refOfKey(other.template);
      if (isWebhook(otherRef)) return false;
      const template = this.reader.get('objects', other.template);
      const sameBundle =
        template?.applyId === own?.applyId || template?.applications.some((name) => own?.applications.includes(name));
      return sameBundle || (backends.includes(otherRef.namespace) && isUnderWay(other));
    });
  }
}
