import {
  compareText,
  conditionOf,
  labelSelectorSchema,
  listAt,
  matchesLabels,
  notReadyCauseOf,
  stringAt,
  valueAt,
} from '@flotilla/core';
import type { GroupKind, Json, JsonObject, Labels, LabelSelector, NotReadyCause } from '@flotilla/core';
import { annotationOf, labelsOf, nameOf } from '../member/metadata.ts';

export interface UnreadyPod extends NotReadyCause {
  name: string;
  labels: Labels;
  createdAt: string;
  hasEnded: boolean;
  images: string;
  owner?: { kind: string; name: string };
}

const workloads = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'ReplicaSet.apps', 'Job.batch'];

const imagesOf = (podSpec: Json | undefined) =>
  listAt(podSpec, 'containers')
    .map((container) => stringAt(container, 'image'))
    .join(' ');

/** Undefined for a pod that is ready, or has no problem to report. */
export function unreadyPod(pod: JsonObject): UnreadyPod | undefined {
  const cause = notReadyCauseOf(pod);
  if (!cause) return undefined;
  const owner = listAt(pod, 'metadata', 'ownerReferences').find((one) => valueAt(one, 'controller') === true);

  return {
    ...cause,
    name: nameOf(pod),
    labels: labelsOf(pod),
    createdAt: stringAt(pod, 'metadata', 'creationTimestamp') ?? '',
    hasEnded: stringAt(pod, 'status', 'phase') === 'Failed',
    images: imagesOf(pod.spec),
    owner: owner ? { kind: stringAt(owner, 'kind') ?? '', name: stringAt(owner, 'name') ?? '' } : undefined,
  };
}

export function podSelectorOf({ group, kind }: GroupKind, live: JsonObject): LabelSelector | undefined {
  return workloads.includes(`${kind}.${group}`)
    ? labelSelectorSchema.safeParse(valueAt(live, 'spec', 'selector')).data
    : undefined;
}

/** Selectors may overlap, so the owner counts. A ReplicaSet has its Deployment's name, perhaps cut, plus a hash. */
function isOwnedBy({ owner }: UnreadyPod, kind: string, name: string): boolean {
  if (!owner) return true;
  return kind === 'Deployment'
    ? owner.kind === 'ReplicaSet' && owner.name.replace(/-[^-]*$/, '').slice(0, 200) === name.slice(0, 200)
    : owner.kind === kind && owner.name === name;
}

/** Whether the pod was made from the workload's current template. Undefined if its controller's marks do not say. */
function isOfCurrentTemplate({ owner, labels }: UnreadyPod, kind: string, live: JsonObject): boolean | undefined {
  const same = (mark: string | undefined, wanted: string | undefined) => (mark && wanted ? mark === wanted : undefined);
  if (kind === 'StatefulSet')
    return same(labels['controller-revision-hash'], stringAt(live, 'status', 'updateRevision'));
  if (kind === 'DaemonSet') {
    const generation = annotationOf(live, 'deprecated.daemonset.template.generation');
    return same(labels['pod-template-generation'], generation);
  }
  // Only this condition's message names a Deployment's new ReplicaSet.
  return same(owner?.name, /replica ?set "([^"]+)"/i.exec(conditionOf(live, 'Progressing')?.text ?? '')?.[1]);
}

/** Describes the pod that best explains why a workload is unhealthy. The same pods always give the same result. */
export function explainByPod(
  { kind }: GroupKind,
  live: JsonObject,
  selector: LabelSelector,
  pods: readonly UnreadyPod[],
): NotReadyCause | undefined {
  const name = nameOf(live);
  const images = imagesOf(valueAt(live, 'spec', 'template', 'spec'));
  const isJob = kind === 'Job';
  const ranked = pods
    .filter((pod) => matchesLabels(selector, pod.labels) && isOwnedBy(pod, kind, name))
    .map((pod) => {
      const isNew = isOfCurrentTemplate(pod, kind, live);
      // Except in a Job, a failed pod has been replaced, so it ranks last.
      const marks = [isJob || !pod.hasEnded, isNew ?? pod.images === images, pod.isFault];
      return { pod, isOld: isNew === false, rank: marks.map(Number).join('') };
    })
    .sort(
      (a, b) =>
        compareText(b.rank, a.rank) ||
        // A Job's latest pod says the most. For other workloads the oldest pod is chosen, as it lasts longest.
        compareText(a.pod.createdAt, b.pod.createdAt) * (isJob ? -1 : 1) ||
        compareText(a.pod.name, b.pod.name),
    );
  const [first] = ranked;
  if (!first) return undefined;
  const { pod, isOld } = first;
  // An OrderedReady StatefulSet waits for a broken pod to become ready before it replaces that pod.
  const isStuck =
    isOld && pod.isFault && kind === 'StatefulSet' && stringAt(live, 'spec', 'podManagementPolicy') !== 'Parallel';
  const advice = isStuck ? ' (Kubernetes does not replace it; delete that pod)' : '';
  return { isFault: pod.isFault, text: `${isOld ? 'old pod' : 'pod'} ${pod.name}${advice}: ${pod.text}` };
}
