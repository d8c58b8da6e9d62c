import {
  applyPolicyProblems,
  clusterProblems,
  conflictAnnotationProblems,
  dataProblems,
  describeRef,
  groupKindOf,
  guessPlural,
  healthRuleProblems,
  invalid,
  invalidField,
  isApplyPolicy,
  isCluster,
  isHealthRule,
  isHubGroup,
  isJsonObject,
  isOverridePolicy,
  isPropagationPolicy,
  isResource,
  isRolloutPolicy,
  keyOf,
  limits,
  mapAt,
  nestsDeeperThan,
  omit,
  overridePolicyProblems,
  propagationPolicyProblems,
  refOf,
  requireCheckable,
  resourceProblems,
  rolloutPolicyProblems,
  serverMetadata,
  splitApiVersion,
  stringAt,
  stringifyJson,
  withoutVolumeBinding,
  type Json,
  type JsonObject,
  type KindInfo,
  type ObjectKey,
  type Problem,
  type Resource,
} from '@flotilla/core';
import { kindProblem } from '../kinds/writable.ts';
import type { KindRegistry } from '../kinds/registry.ts';
import type { Claim } from '../../../apiserver/src/managed-fields/record.ts';

/** An object that the hub may store. */
export interface Admitted {
  key: ObjectKey;
  /** Without status and what a server assigns. */
  body: Resource;
  plural: string;
  /** As the writer sent them. */
  uid?: string;
  resourceVersion?: string;
  /** It has metadata that only a server assigns. */
  readFromServer: boolean;
  /** Nothing defines its kind yet. */
  kindGuessed: boolean;
  claim?: Claim;
  /** The patch that it came of. A default that this names was written, and not just sent back. */
  patch?: Json;
}

export interface Admission {
  kinds: KindRegistry;
  /** For a namespaced object that names none. */
  namespace: string;
  /** What to assume if the kind is unknown. */
  assume?: Pick<KindInfo, 'plural' | 'namespaced'>;
}

/** A name for an object that may have none. */
export function describeValue(value: Json): string {
  const [kind = 'Object', name] = [stringAt(value, 'kind'), stringAt(value, 'metadata', 'name')];
  const namespace = stringAt(value, 'metadata', 'namespace') ?? '';
  return (name ? describeRef({ group: '', kind, namespace, name }) : kind).slice(0, 400);
}

/** The one check that every written object passes. Throws a Fault that lists its problems. */
export function admit(value: Json, { kinds, namespace, assume }: Admission): Admitted {
  const subject = describeValue(value);
  if (!isJsonObject(value)) throw invalidField(subject, [], 'must be a map, with apiVersion, kind and metadata');
  if (nestsDeeperThan(value, limits.objectDepth)) throw invalidField(subject, [], tooDeep);
  if (Buffer.byteLength(stringifyJson(value)) > limits.objectBytes) throw invalidField(subject, [], tooLarge);

  const { group } = splitApiVersion(stringAt(value, 'apiVersion') ?? '');
  requireCheckable(isHubGroup(group) ? value : value.metadata, subject);

  const resource = withoutEmptyMetadata(value);
  const refusal = kindProblem(resource, kinds);
  if (refusal) throw invalid(subject, [refusal]);
  if (!isResource(resource)) throw invalid(subject, resourceProblems(resource));

  const kind = kinds.find(groupKindOf(resource));
  const { plural, namespaced } = kind ?? assume ?? { plural: guessPlural(resource.kind), namespaced: true };
  const unbound = withoutVolumeBinding(resource);
  const { apiVersion, metadata } = unbound;
  const body: Resource = {
    ...omit(unbound, ['status']),
    apiVersion,
    kind: resource.kind,
    metadata: {
      ...omit(metadata, [...serverMetadata, 'namespace']),
      name: metadata.name,
      ...(namespaced && { namespace: metadata.namespace ?? namespace }),
    },
  };
  const problems = contentProblems(body);
  if (problems.length > 0) throw invalid(subject, problems);

  return {
    key: keyOf(refOf(body)),
    body,
    plural,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    readFromServer: serverMetadata.some((field) => field in metadata),
    kindGuessed: !kind,
  };
}

export const tooDeep = `is nested more than ${limits.objectDepth} deep`;
export const tooLarge = `is larger than the limit of ${limits.objectBytes / 2 ** 20} MiB for one object`;

/** `labels:` with nothing under it, or `namespace: ""`, is the same as leaving the field out. */
function withoutEmptyMetadata(value: JsonObject): Json {
  if (!isJsonObject(value.metadata ?? {})) return value;
  const fields = Object.entries(mapAt(value, 'metadata')).filter(([, field]) => field !== null && field !== '');
  return { ...value, metadata: Object.fromEntries(fields) };
}

function contentProblems(body: Resource): Problem[] {
  if (isApplyPolicy(body)) return applyPolicyProblems(body);
  if (isHealthRule(body)) return healthRuleProblems(body);
  if (isRolloutPolicy(body)) return rolloutPolicyProblems(body);
  if (isOverridePolicy(body)) return overridePolicyProblems(body);
  if (isPropagationPolicy(body)) return propagationPolicyProblems(body);
  return isCluster(body) ? clusterProblems(body) : [...dataProblems(body), ...conflictAnnotationProblems(body)];
}
