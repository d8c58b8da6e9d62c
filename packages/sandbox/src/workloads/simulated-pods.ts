import { listAt, stringAt, type Json, type JsonObject } from '@flotilla/core';

/** The tags that make a pod go wrong. A suffix after a hyphen is allowed: `app:bad` and `app:bad-2` both crash. */
const failureTag = /:(bad|missing|unready|unschedulable)(-[\w.-]*)?$/;

const failureOf = (container: Json) => failureTag.exec(stringAt(container, 'image') ?? '')?.[1];

/** As many as a Job's default `backoffLimit`, so that a Job which restarts in place fails. */
const restartsOfCrashLoop = 6;

const unschedulableMessage = '0/3 nodes are available: 3 Insufficient cpu. (simulated)';

/** One container's entry in `containerStatuses`, and the phase of a pod that has just this container. */
function simulateContainer(container: Json, pod: Json, time: string): { phase: string; status: JsonObject } {
  const [name = '', image = ''] = [stringAt(container, 'name'), stringAt(container, 'image')];
  const restartPolicy = stringAt(pod, 'spec', 'restartPolicy');
  const inPhase = (phase: string, state: JsonObject, more: JsonObject = {}) => ({
    phase,
    status: { name, image, imageID: '', ready: false, restartCount: 0, state, ...more },
  });
  const exited = (exitCode: number, reason: string) => ({
    terminated: { exitCode, reason, startedAt: time, finishedAt: time },
  });
  const running = { running: { startedAt: time } };

  switch (failureOf(container)) {
    case 'missing': {
      const message = `Back-off pulling image "${image}" (simulated)`;
      return inPhase('Pending', { waiting: { reason: 'ImagePullBackOff', message } });
    }
    case 'bad': {
      if (restartPolicy === 'Never') return inPhase('Failed', exited(1, 'Error'));
      const message = `back-off 5m0s restarting failed container=${name} (simulated)`;
      const restarts = { restartCount: restartsOfCrashLoop, lastState: exited(1, 'Error') };
      return inPhase('Running', { waiting: { reason: 'CrashLoopBackOff', message } }, restarts);
    }
    case 'unready':
      return inPhase('Running', running, { started: true });
    default:
      return restartPolicy === 'Always'
        ? inPhase('Running', running, { started: true, ready: true })
        : inPhase('Succeeded', exited(0, 'Completed'));
  }
}

/** The status that a pod would reach if it ran, according to its image tags. Init containers are ignored. */
export function simulatePod(pod: Json, now: Date): JsonObject {
  const time = now.toISOString().replace(/\.\d+/, '');
  const condition = (type: string, isTrue: boolean, why: JsonObject = {}) => ({
    type,
    status: isTrue ? 'True' : 'False',
    lastTransitionTime: time,
    ...(isTrue ? {} : why),
  });
  const containers = listAt(pod, 'spec', 'containers');
  if (containers.some((container) => failureOf(container) === 'unschedulable')) {
    const conditions = [condition('PodScheduled', false, { reason: 'Unschedulable', message: unschedulableMessage })];
    return { phase: 'Pending', conditions };
  }

  const simulated = containers.map((container) => simulateContainer(container, pod, time));
  const phase = ['Pending', 'Running', 'Failed'].find((one) => simulated.some((it) => it.phase === one)) ?? 'Succeeded';
  const containerStatuses = simulated.map(({ status }) => status);
  const unready = containerStatuses.filter(({ ready }) => !ready).map((status) => stringAt(status, 'name'));
  const why: JsonObject =
    phase === 'Succeeded'
      ? { reason: 'PodCompleted' }
      : { reason: 'ContainersNotReady', message: `containers with unready status: [${unready.join(' ')}]` };
  const conditions = [
    condition('PodScheduled', true),
    condition('Initialized', true),
    ...['ContainersReady', 'Ready'].map((type) => condition(type, unready.length === 0, why)),
  ];
  return { phase, startTime: time, conditions, containerStatuses };
}
