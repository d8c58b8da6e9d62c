import { listAt, mapAt, numberAt, stringAt, valueAt, type Json, type JsonObject } from '../json/value.ts';
import { findCondition, trueCondition } from './health.ts';

/**
 * Why a pod is not ready. The text has no restart count or back-off time, so it stays the same through a crash loop or a
 * failing pull, and causes no new reports.
 */
export interface NotReadyCause {
  /** A clause in which "it" is the pod. */
  text: string;
  /** False for what every pod goes through as it starts. */
  isFault: boolean;
}

const fault = (...parts: (string | undefined)[]): NotReadyCause => ({
  text: parts.filter(Boolean).join(': '),
  isFault: true,
});

/** The kubelet forgets a container's crashes once it has run this long. */
const crashMemoryMs = 600_000;

/** A runtime that refuses an environment variable quotes it, and its value may be a Secret's. */
function runtimeMessage(state: Json | undefined): string | undefined {
  const message = stringAt(state, 'message');
  return /environment variable|setenv/i.test(message ?? '') ? undefined : message;
}

/** A container's own termination message may be its log, so only the runtime's message is shown. */
function describeExit(ended: Json): string {
  const reason = stringAt(ended, 'reason');
  const neverRan = reason === 'StartError' || reason === 'ContainerCannotRun';
  const why = [reason, neverRan && runtimeMessage(ended)].filter(Boolean).join(': ');
  return `exit code ${numberAt(ended, 'exitCode') ?? 0}${why && ` (${why})`}`;
}

function isCrashLooping(container: Json, lastExit: Json | undefined): boolean {
  if (stringAt(container, 'state', 'waiting', 'reason') === 'CrashLoopBackOff') return true;
  const [started = '', finished = ''] = ['startedAt', 'finishedAt'].map((time) => stringAt(lastExit, time));
  const ranLong = Date.parse(finished) - Date.parse(started) > crashMemoryMs;
  return Boolean(lastExit && numberAt(container, 'restartCount')) && !ranLong;
}

function containerFault(container: Json): NotReadyCause | undefined {
  const subject = `container ${stringAt(container, 'name') ?? ''}`.trim();
  const [waiting, ended] = [mapAt(container, 'state', 'waiting'), valueAt(container, 'state', 'terminated')];
  const reason = stringAt(waiting, 'reason') ?? '';
  if (valueAt(container, 'ready') === true) return undefined;
  if (reason === 'ErrImagePull' || reason === 'ImagePullBackOff') {
    const cause = stringAt(waiting, 'message')?.replace(/^Back-off pulling image "[^"]*"(: ErrImagePull: )?/, '');
    const image = stringAt(container, 'image') ?? 'its image';
    return fault(`${subject} cannot pull ${image} (ErrImagePull, ImagePullBackOff)`, cause);
  }
  if (/^Err|Error$|^Invalid/.test(reason)) return fault(`${subject} cannot start`, reason, runtimeMessage(waiting));
  const lastExit = ended ?? valueAt(container, 'lastState', 'terminated');
  if (isCrashLooping(container, lastExit))
    return fault(`${subject} is in CrashLoopBackOff`, lastExit ? describeExit(lastExit) : undefined);
  return ended && numberAt(ended, 'exitCode') ? fault(`${subject} ended with ${describeExit(ended)}`) : undefined;
}

/** Undefined if the pod is ready, has succeeded, or is being deleted. */
export function notReadyCauseOf(pod: JsonObject): NotReadyCause | undefined {
  const phase = stringAt(pod, 'status', 'phase') ?? 'Pending';
  const isReady = trueCondition(pod, 'Ready');
  if (isReady || phase === 'Succeeded' || stringAt(pod, 'metadata', 'deletionTimestamp')) return undefined;

  const scheduled = findCondition(pod, 'PodScheduled');
  if (stringAt(scheduled, 'status') === 'False')
    return fault('it cannot be scheduled', stringAt(scheduled, 'reason'), stringAt(scheduled, 'message'));
  const ending = stringAt(pod, 'status', 'reason');
  if (phase === 'Failed' && ending) return fault('it has failed', ending, stringAt(pod, 'status', 'message'));

  const containers = ['initContainerStatuses', 'containerStatuses'].flatMap((list) => listAt(pod, 'status', list));
  const ofContainer = containers.map(containerFault).find(Boolean);
  if (ofContainer) return ofContainer;
  if (phase === 'Failed') return fault('it has failed');
  const wait = containers.map((container) => stringAt(container, 'state', 'waiting', 'reason')).find(Boolean);
  return { text: phase === 'Running' ? 'it runs, but is not ready' : `it is ${wait ?? phase}`, isFault: false };
}
