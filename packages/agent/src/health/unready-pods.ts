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

/** The little that is kept of a pod that is not ready. */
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

/** Nothing for a pod that is well. */
export function unreadyPod(pod: JsonObject): UnreadyPod | undefined {
  const trouble = notReadyCauseOf(pod);
  if (!trouble) return undefined;
  const owner = listAt(pod, 'metadata', 'ownerReferences').find((one) => valueAt(one, 'controller') === true);

  return {
    ...trouble,
    name: nameOf(pod),
    labels: labelsOf(pod),
    createdAt: stringAt(pod, 'metadata', 'creationTimestamp') ?? '',
    hasEnded: stringAt(pod, 'status', 'phase') === 'Failed',
    images: imagesOf(pod.spec),
    owner: owner ? { kind: stringAt(owner, 'kind') ?? '', name: stringAt(owner, 'name') ?? '' } : undefined,
  };
}

/** Nothing unless the object is a workload. */
export function podSelectorOf({ group, kind }: GroupKind, live: JsonObject): LabelSelector | undefined {
  return workloads.includes(`${kind}.${group}`)
    ? labelSelectorSchema.safeParse(valueAt(live, 'spec', 'selector')).data
    : undefined;
}

/** Selectors may overlap. A Deployment's ReplicaSets have its name, cut short if it is very long, and then a hash. */
function isOwnedBy({ owner }: UnreadyPod, kind: string, name: string): boolean {
  if (!owner) return true;
  return kind === 'Deployment'
    ? owner.kind === 'ReplicaSet' && owner.name.replace(/-[^-]*$/, '').slice(0, 200) === name.slice(0, 200)
    : owner.kind === kind && owner.name === name;
}

/** Whether the pod is of the workload's present template, by what its controller marks it with. Nothing if that is unknown. */
function isOfPresentTemplate({ owner, labels }: UnreadyPod, kind: string, live: JsonObject): boolean | undefined {
  const same = (mark: string | undefined, wanted: string | undefined) => (mark && wanted ? mark === wanted : undefined);
  if (kind === 'StatefulSet')
    return same(labels['controller-revision-hash'], stringAt(live, 'status', 'updateRevision'));
  if (kind === 'DaemonSet') {
    const generation = annotationOf(live, 'deprecated.daemonset.template.generation');
    return same(labels['pod-template-generation'], generation);
  }
  // A Deployment names its new ReplicaSet nowhere else.
  return same(owner?.name, /replica ?set "([^"]+)"/i.exec(conditionOf(live, 'Progressing')?.text ?? '')?.[1]);
}

/** The pod that best tells why a workload is not healthy. The same pods always give the same one. */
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
      const isNew = isOfPresentTemplate(pod, kind, live);
      // Any other workload has replaced a pod that has ended.
      const marks = [isJob || !pod.hasEnded, isNew ?? pod.images === images, pod.isFault];
      return { pod, isOld: isNew === false, rank: marks.map(Number).join('') };
    })
    .sort(
      (a, b) =>
        compareText(b.rank, a.rank) ||
        // A Job's latest try tells the most. Elsewhere the oldest pod is the one that stays.
        compareText(a.pod.createdAt, b.pod.createdAt) * (isJob ? -1 : 1) ||
        compareText(a.pod.name, b.pod.name),
    );
  const [first] = ranked;
  if (!first) return undefined;
  const { pod, isOld } = first;
  // A StatefulSet that goes pod by pod waits for a broken pod to turn ready before it replaces that pod.
  const isStuck =
    isOld && pod.isFault && kind === 'StatefulSet' && stringAt(live, 'spec', 'podManagementPolicy') !== 'Parallel';
  const advice = isStuck ? ' (Kubernetes does not replace it; delete that pod)' : '';
  return { isFault: pod.isFault, text: `${isOld ? 'old pod' : 'pod'} ${pod.name}${advice}: ${pod.text}` };
}
