import {
  describeProblem,
  describeRef,
  Fault,
  formatPath,
  isBuiltInGroup,
  isJsonObject,
  kinds,
  refOf,
} from '@flotilla/core';
import { splitApiVersion, stringAt } from '@flotilla/core';
import type { FieldValidation, Json, JsonObject, Problem, Resource } from '@flotilla/core';
import type { HubStore, Reader } from '@flotilla/store';
import { apiVersionOf, type Definition, type KindVersion } from '../../../apiserver/src/schemas/definition.ts';
import { knowledgeOf, membersDefinitions, type Knowledge } from './lookup.ts';
import { mistakesIn, type Mistake } from '../../../apiserver/src/schemas/field-errors.ts';
import { ask, askAny } from './published.ts';

/** Throws if the object is refused, and else gives warnings. */
export type FieldCheck = (reader: Reader, body: Resource, before: Resource | undefined) => string[];

export interface FieldRequest {
  level: FieldValidation;
  /** The objects that are written, or the patch. */
  values: readonly Json[];
  /** What the URL names, since a patch need not say. */
  kind?: KindVersion;
  isPatch?: boolean;
}

const customSchemaLifeMs = 30_000;

function kindOf(value: Json): KindVersion {
  return { ...splitApiVersion(stringAt(value, 'apiVersion') ?? ''), kind: stringAt(value, 'kind') ?? '' };
}

const idOf = (kind: KindVersion) => `${apiVersionOf(kind)} ${kind.kind}`;

/** Members may differ, and an object need only suit one of them. */
function fewestMistakes(object: JsonObject, definitions: readonly Definition[]): Mistake[] {
  return definitions.map((definition) => mistakesIn(object, definition)).sort((a, b) => a.length - b.length)[0] ?? [];
}

function definitionsOf({ own, sources }: Knowledge, kind: KindVersion): Definition[] {
  return [...membersDefinitions(sources, kind), ...(own ? [own] : [])];
}

/** Asks the members that may know better than the hub, as far as these values need it. */
async function consult(store: HubStore, kind: KindVersion, knowledge: Knowledge, values: Json[]): Promise<void> {
  const { own, sources } = knowledge;
  if (sources.length === 0) return;
  const apiVersion = apiVersionOf(kind);
  if (!own && membersDefinitions(sources, kind).length === 0)
    await askAny(store, sources, apiVersion, customSchemaLifeMs);
  const definitions = definitionsOf(knowledge, kind);
  if (values.every((value) => isJsonObject(value) && fewestMistakes(value, definitions).length === 0)) return;
  // A built-in kind changes only with the member's version, but a CRD may have changed a moment ago, on any member.
  if (isBuiltInGroup(kind.group)) await askAny(store, sources, apiVersion, Infinity);
  else await Promise.all(sources.map((source) => ask(store, source, apiVersion, 0)));
}

function problemOf(mistake: Mistake): Problem {
  if (!mistake.unknown) return { path: mistake.path, message: mistake.message };
  const advice = mistake.meant ? `did you mean ${mistake.meant}?` : 'check its spelling and indentation';
  return { path: mistake.path, message: `unknown field; ${advice}` };
}

/** An unknown field is told in the words of an API server, which clients look for. */
function describeMistake(mistake: Mistake): string {
  if (!mistake.unknown) return describeProblem(problemOf(mistake));
  return `unknown field "${formatPath(mistake.path)}"${mistake.meant ? ` (did you mean ${mistake.meant}?)` : ''}`;
}

/** A patch, such as a new label, is not refused for what was there before it. */
function withoutOld(mistakes: Mistake[], old: Mistake[]): Mistake[] {
  const known = new Set(old.map(describeMistake));
  return mistakes.filter((mistake) => !known.has(describeMistake(mistake)));
}

function judge(body: Resource, mistakes: Mistake[], level: FieldValidation, remark: string): string[] {
  const subject = describeRef(refOf(body));
  const refused = mistakes.filter(({ unknown }) => !unknown || level === 'Strict');
  // Not `Invalid`, which `kubectl apply --force` would answer by deleting the object.
  if (refused.length > 0)
    throw new Fault(
      'BadRequest',
      `${subject} is invalid: ${refused.map(describeMistake).join('; ')}`,
      refused.map(problemOf),
    );
  return level === 'Ignore' ? [] : mistakes.map((mistake) => `${subject}: ${describeMistake(mistake)}; ${remark}`);
}

/** The check of one request's fields. It comes before the transaction, which cannot wait for a member. */
export async function prepareFieldCheck(store: HubStore, request: FieldRequest): Promise<FieldCheck> {
  const { level, values, isPatch } = request;
  const arriving = values.filter(isJsonObject).filter(({ kind }) => kind === kinds.crd.kind);
  const known = new Map<string, Knowledge>();
  const knowledgeFor = (reader: Reader, kind: KindVersion) => {
    const knowledge = known.get(idOf(kind)) ?? knowledgeOf(reader, kind, arriving);
    known.set(idOf(kind), knowledge);
    return knowledge;
  };

  const byKind = new Map<string, { kind: KindVersion; own: Json[] }>();
  for (const value of values) {
    const kind = request.kind ?? kindOf(value);
    const group = byKind.get(idOf(kind)) ?? { kind, own: [] };
    byKind.set(idOf(kind), group);
    group.own.push(value);
  }
  await Promise.all(
    [...byKind.values()].map(({ kind, own }) => consult(store, kind, knowledgeFor(store.catalog.current, kind), own)),
  );
  // The transaction may see a later CRD.
  known.clear();

  return (reader, body, before) => {
    const kind = kindOf(body);
    const knowledge = knowledgeFor(reader, kind);
    const definitions = definitionsOf(knowledge, kind);
    const all = fewestMistakes(body, definitions);
    if (all.length === 0) return [];
    const mistakes = isPatch && before ? withoutOld(all, fewestMistakes(before, definitions)) : all;
    const [newer] = knowledge.sources;
    if (!newer || membersDefinitions(knowledge.sources, kind).length > 0)
      return judge(
        body,
        mistakes,
        level,
        'it is stored as written, and a cluster that does not know it will refuse the object',
      );
    const remark = `it is stored, since ${newer.member.name} runs a newer Kubernetes and could not be asked`;
    return judge(body, mistakes, level === 'Strict' ? 'Warn' : level, remark);
  };
}
