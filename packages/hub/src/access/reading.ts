import {
  redactVersions,
  hubKinds,
  isJsonObject,
  isKind,
  isResource,
  isTemplateKind,
  listAt,
  mapAt,
} from '@flotilla/core';
import { parseJson, stringAt, stringifyJson, type GroupKind, type Json, type Resource } from '@flotilla/core';
import type { View } from '../kinds/views.ts';
import { outOfReach, reaches, requireNamespace, requireReach, seesSecrets, type Caller } from './caller.ts';

/** Whoever places objects has to know the clusters. A Work is in its cluster's namespace, whatever its template's. */
export function isOpenToAll(kind: GroupKind): boolean {
  return isKind(kind, hubKinds.cluster) || isKind(kind, hubKinds.work);
}

/** Refuses a path that names something out of reach. A list across namespaces is let through, and holds less. */
export function requireReadable(
  caller: Caller,
  { group, kind, namespaced, namespace, name }: GroupKind & { namespaced: boolean; namespace?: string; name?: string },
): void {
  if (!caller.namespaces || isOpenToAll({ group, kind })) return;
  if (name !== undefined) requireReach(caller, { group, kind, namespace: namespace ?? '', name });
  if (!namespaced) throw outOfReach(caller, `the cluster-scoped kind ${kind}`);
  requireNamespace(caller, namespace);
}

function masked(object: Json): Json {
  return (isResource(object) ? redactVersions([object])[0] : undefined) ?? {};
}

function withoutSecrets(kind: GroupKind, object: Resource): Resource {
  if (!isKind(kind, hubKinds.work)) return Object.assign({}, object, redactVersions([object])[0]);
  const manifests = listAt(object, 'spec', 'workload', 'manifests').map(masked);
  return { ...object, spec: { ...mapAt(object, 'spec'), workload: { manifests } } };
}

/** The object as this caller may see it, if at all. */
export function shownTo(caller: Caller, view: View): Resource | undefined {
  if (!isKind(view.kind, hubKinds.cluster) && !reaches(caller, { namespace: view.about ?? view.namespace }))
    return undefined;
  return withStatusCensored(caller, seesSecrets(caller) ? view.render() : withoutSecrets(view.kind, view.render()));
}

export function withStatusCensored(caller: Caller, object: Resource): Resource {
  return caller.namespaces && object.status ? { ...object, status: censored(caller, object.status) } : object;
}

/** A namespaced object, as `describeRef` writes it. */
const mention = /(?<![\w./-])[A-Z][A-Za-z0-9]*\/([a-z0-9-]+)\/[^\s]+/g;

/** What follows a mention tells of that object, so it goes too. */
export function withoutMentions(caller: Caller, text: string): string {
  const foreign = [...text.matchAll(mention)].find(([, namespace = '']) => !reaches(caller, { namespace }));
  return foreign ? `${text.slice(0, foreign.index)}[an object in another namespace]` : text;
}

/** A cluster-wide policy is named where it acts on the caller's objects. */
function isForeignRef(caller: Caller, value: Json): boolean {
  const [group, kind, namespace] = ['group', 'kind', 'namespace'].map((part) => stringAt(value, part));
  if (group === undefined || kind === undefined || namespace === undefined) return false;
  return !reaches(caller, { namespace }) && (namespace !== '' || isTemplateKind({ group, kind }));
}

/** These hold what users wrote in their own objects, or what is sealed. */
const contentFields = new Set(['saved', 'field', 'before', 'after', 'wanted', 'actual']);

/**
 * Takes other namespaces' objects out of a report's lists and sentences. They get there where the two share something:
 * a cluster-wide rollout, the deletion brake, or a webhook that must come first.
 */
function censored(caller: Caller, value: Json): Json {
  if (typeof value === 'string') return withoutMentions(caller, value);
  if (Array.isArray(value))
    return value.filter((item) => !isForeignRef(caller, item)).map((item) => censored(caller, item));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) => [
      key,
      child === undefined || contentFields.has(key) ? child : censored(caller, child),
    ]),
  );
}

export function reportFor(caller: Caller, report: object): unknown {
  return caller.namespaces ? censored(caller, parseJson(stringifyJson(report))) : report;
}
