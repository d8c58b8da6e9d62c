import { clusterIpPlaceholder, isHelmManaged, stringAt, valueAt, type Json, type Resource } from '@flotilla/core';
import type { Default } from './nested-defaults.ts';

/** The fields of `spec` that Helm 3 waits for, or crashes without. */
export function helmDefaults(body: Resource): Default[] {
  if (!isHelmManaged(body)) return [];
  const { apiVersion, kind, spec } = body;
  const top = (field: string, value: Json) => ({ parent: ['spec'], field, value });
  switch (`${apiVersion}/${kind}`) {
    case 'v1/Service':
      return stringAt(spec, 'type') === 'ExternalName' ? [] : [top('clusterIP', clusterIpPlaceholder)];
    case 'apps/v1/DaemonSet':
      if (stringAt(spec, 'updateStrategy', 'type') === 'OnDelete') return [];
      return [{ parent: ['spec', 'updateStrategy', 'rollingUpdate'], field: 'maxUnavailable', value: 1 }];
    case 'batch/v1/Job':
      return [top('backoffLimit', 6), ...(valueAt(spec, 'parallelism') === undefined ? [top('completions', 1)] : [])];
    default:
      return [];
  }
}
