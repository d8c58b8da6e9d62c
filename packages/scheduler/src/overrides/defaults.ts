import { applyPatch, resolvePointer, stringAt, type Json } from '@flotilla/core';

interface Default {
  kinds: RegExp;
  /** Matches the start of a JSON pointer, up to and including the field. */
  start: RegExp;
  value: Json;
}

/** A scalar field needs no real value, since the patch that addresses it replaces or removes it. */
function field(kinds: string, pointer: string, value: Json = null): Default {
  return { kinds: new RegExp(`^(${kinds})$`), start: new RegExp(`^${pointer}(?=/|$)`), value };
}

const rolling = (rollingUpdate: Json) => ({ type: 'RollingUpdate', rollingUpdate });

function podFields(kinds: string, podSpec: string): Default[] {
  const container = `${podSpec}/(containers|initContainers)/\\d+`;
  return [
    field(kinds, `${podSpec}/(dnsPolicy|restartPolicy|schedulerName|terminationGracePeriodSeconds)`),
    field(kinds, `${podSpec}/securityContext`, {}),
    field(kinds, `${container}/(imagePullPolicy|terminationMessage(Path|Policy)|ports/\\d+/protocol)`),
    field(kinds, `${container}/\\w+Probe/((period|timeout)Seconds|(failure|success)Threshold)`),
    field(kinds, `${container}/resources`, {}),
  ];
}

const defaults = [
  field('.*', '/metadata/(labels|annotations)', {}),
  field('Deployment|ReplicaSet|StatefulSet', '/spec/replicas'),
  field('Deployment|DaemonSet|StatefulSet', '/spec/revisionHistoryLimit'),
  field('Deployment', '/spec/progressDeadlineSeconds'),
  field('Deployment', '/spec/strategy', rolling({ maxSurge: '25%', maxUnavailable: '25%' })),
  field('DaemonSet', '/spec/updateStrategy', rolling({ maxSurge: 0, maxUnavailable: 1 })),
  field('StatefulSet', '/spec/updateStrategy', rolling({ partition: 0 })),
  field('StatefulSet', '/spec/podManagementPolicy'),
  field('Job', '/spec/(parallelism|completions|backoffLimit|suspend)'),
  field('CronJob', '/spec/(concurrencyPolicy|suspend|(successful|failed)JobsHistoryLimit)'),
  field('HorizontalPodAutoscaler', '/spec/minReplicas'),
  field('Service', '/spec/(type|sessionAffinity|ports/\\d+/(protocol|targetPort))'),
  ...podFields('Pod', '/spec'),
  ...podFields('Deployment|ReplicaSet|DaemonSet|StatefulSet|Job', '/spec/template/spec'),
  ...podFields('CronJob', '/spec/jobTemplate/spec/template/spec'),
];

/** Adds the field that this pointer leads to or through, if it is absent and an API server would default it. */
export function withDefaultAt(manifest: Json, pointer: string): Json {
  const kind = stringAt(manifest, 'kind') ?? '';
  for (const { kinds, start, value } of defaults) {
    const path = kinds.test(kind) && start.exec(pointer)?.[0];
    if (!path || resolvePointer(path, manifest)) continue;
    const hasParent = resolvePointer(path.slice(0, path.lastIndexOf('/')), manifest);
    return hasParent ? applyPatch(manifest, { operator: 'add', path, value }) : manifest;
  }
  return manifest;
}
