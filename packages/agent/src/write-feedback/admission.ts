import { kinds, labelSelectorSchema, listAt, mapAt, matchesLabels, pathOf, stringAt, valueAt } from '@flotilla/core';
import type { Json, JsonObject, KindInfo } from '@flotilla/core';
import { isMissingRight } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { labelsOf } from '../member/metadata.ts';

const group = 'admissionregistration.k8s.io';

/** The kinds of mutating admission, each with where its rules and selectors are. */
const mutators = [
  { kind: 'MutatingWebhookConfiguration', hooksOf: (object: Json) => listAt(object, 'webhooks') },
  { kind: 'MutatingAdmissionPolicy', hooksOf: (object: Json) => [mapAt(object, 'spec', 'matchConstraints')] },
];

function selects(selector: Json | undefined, object: Json | undefined): boolean {
  return object === undefined || matchesLabels(labelSelectorSchema.safeParse(selector).data, labelsOf(object));
}

function coversKind(hook: Json, kind: KindInfo): boolean {
  const names = (rule: Json, field: string, ...wanted: string[]) =>
    listAt(rule, field).some((name) => name === '*' || wanted.some((one) => one === name));
  return [...listAt(hook, 'rules'), ...listAt(hook, 'resourceRules')].some(
    (rule) =>
      names(rule, 'apiGroups', kind.group) &&
      names(rule, 'resources', kind.plural, '*/*') &&
      names(rule, 'operations', 'CREATE', 'UPDATE'),
  );
}

async function hooksOn({ connection, discovery }: Member, kind: KindInfo): Promise<Json[]> {
  const served = await discovery.known();
  const hooks: Json[] = [];
  for (const mutator of mutators) {
    const info = served.find({ group, kind: mutator.kind });
    if (info) hooks.push(...listAt(await connection.get(pathOf(info)), 'items').flatMap(mutator.hooksOf));
  }
  return hooks.filter((hook) => coversKind(hook, kind));
}

/** Whether a mutating webhook or policy on the member may have changed this object. True if the account cannot tell. */
export async function mayBeMutated(member: Member, kind: KindInfo, object: JsonObject): Promise<boolean> {
  try {
    const hooks = (await hooksOn(member, kind)).filter((hook) => selects(valueAt(hook, 'objectSelector'), object));
    const name = stringAt(object, 'metadata', 'namespace');
    if (hooks.length === 0 || !name) return hooks.length > 0;
    const namespace = await member.connection.get(pathOf(kinds.namespace, { name }));
    return hooks.some((hook) => selects(valueAt(hook, 'namespaceSelector'), namespace));
  } catch (error) {
    if (isMissingRight(error)) return true;
    throw error;
  }
}
