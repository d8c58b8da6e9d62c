import { groupKindOf, isJsonObject, valueAt, type JsonObject, type Resource } from '@flotilla/core';

/** The kinds that keep their pod spec somewhere other than `spec.template.spec`, by group and kind. */
const unusualPaths = new Map([
  ['/Pod', ['spec']],
  ['/PodTemplate', ['template', 'spec']],
  ['batch/CronJob', ['spec', 'jobTemplate', 'spec', 'template', 'spec']],
]);

/** The spec of the pods that an object makes, for a built-in kind or a custom resource that is laid out like one. */
export function podSpecOf(manifest: Resource): JsonObject | undefined {
  const { group, kind } = groupKindOf(manifest);
  const spec = valueAt(manifest, ...(unusualPaths.get(`${group}/${kind}`) ?? ['spec', 'template', 'spec']));
  return isJsonObject(spec) && Array.isArray(spec.containers) ? spec : undefined;
}

/** Whether a workload is asked to run no pod: it is scaled to zero, or is a suspended Job. */
export function isIdle(manifest: Resource): boolean {
  return (
    valueAt(manifest, 'spec', 'replicas') === 0 ||
    (manifest.kind === 'Job' && valueAt(manifest, 'spec', 'suspend') === true)
  );
}
