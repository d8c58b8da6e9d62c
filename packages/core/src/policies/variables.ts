import type { FieldPath } from '../field-path.ts';
import { stringAt } from '../json/value.ts';
import { labelKey } from '../objects/names.ts';
import type { Resource } from '../objects/resource.ts';
import type { Cluster } from './cluster.ts';

export const variablesAnnotation = 'flotilla.dev/variables';

export function usesVariables(policy: Resource): boolean {
  return policy.metadata.annotations?.[variablesAnnotation] === 'true';
}

const reference = /\$\$\{|\$\{(?:([^{}]*)\})?/g;
const escape = '$${';

/** Replaces each `${name}` and `$${` in one pass, so inserted text is never expanded. An unclosed `${` has an empty name. */
export function replaceVariables(text: string, valueOf: (name: string) => string): string {
  return text.replace(reference, (found, name = '') => (found === escape ? '${' : valueOf(name)));
}

/** The path of a variable's value in a Cluster. Undefined if there is no such variable. */
function pathOfVariable(name: string): FieldPath | undefined {
  if (name === 'cluster.name') return ['metadata', 'name'];
  const [, field] = /^cluster\.(region|provider)$/.exec(name) ?? [];
  if (field) return ['spec', field];
  const [, map, key = ''] = /^cluster\.(labels|annotations)\.(.*)$/.exec(name) ?? [];
  return map && labelKey.safeParse(key).success ? ['metadata', map, key] : undefined;
}

export function hasUnknownVariable(text: string): boolean {
  return [...text.matchAll(reference)].some(([found, name = '']) => found !== escape && !pathOfVariable(name));
}

/** Undefined if the cluster has no value. An empty label or annotation is a value; an empty region or provider is not. */
export function variableValue(name: string, cluster: Cluster): string | undefined {
  const path = pathOfVariable(name);
  const value = path && stringAt(cluster, ...path);
  return value === '' && path?.[0] === 'spec' ? undefined : value;
}
