import { isJsonObject, mapAt, valueAt, type JsonObject } from '../json/value.ts';
import { fieldOwners, parseFieldsV1Key } from './managers.ts';
import { Schema } from './schema.ts';

/** Defaults of list keys. `protocol` is the only key of a built-in list that manifests commonly omit. */
const keyDefaults: JsonObject = { protocol: 'TCP' };

/** For a kind with no published schema: a schema with only the list keys that the object's `managedFields` reveals. */
export function schemaLearnedFrom(live: JsonObject): Schema {
  return Schema.ofCustom(describe(fieldOwners(live).map(({ fields }) => fields)));
}

/** The OpenAPI schema of one field, inferred from what each manager owns under it. */
function describe(owned: JsonObject[]): JsonObject {
  const children = owned.flatMap((node) =>
    Object.keys(node).flatMap((name) =>
      name === '.' ? [] : { step: parseFieldsV1Key(name), node: mapAt(node, name) },
    ),
  );
  const items = children.flatMap(({ step, node }) =>
    typeof step === 'object' && 'keys' in step ? { keys: step.keys, node } : [],
  );
  if (items.length > 0) return describeKeyedList(items);
  if (children.some(({ step }) => typeof step === 'object')) return { 'x-kubernetes-list-type': 'set' };
  const names = new Set(children.map(({ step }) => step).filter((step) => typeof step === 'string'));
  const properties = [...names]
    .map((name) => [name, describe(owned.map((node) => valueAt(node, `f:${name}`)).filter(isJsonObject))] as const)
    .filter(([, child]) => Object.keys(child).length > 0);
  return properties.length > 0 ? { properties: Object.fromEntries(properties) } : {};
}

function describeKeyedList(items: { keys: JsonObject; node: JsonObject }[]): JsonObject {
  const names = [...new Set(items.flatMap(({ keys }) => Object.keys(keys)))];
  // An item's applier owns the key fields that it set, so a key field that it does not own has its default value.
  const defaultOf = (name: string) =>
    valueAt(items.find(({ node }) => node['.'] && !node[`f:${name}`])?.keys, name) ?? valueAt(keyDefaults, name);
  const keyFields = Object.fromEntries(names.map((name) => [name, { default: defaultOf(name) }]));
  const properties = { ...mapAt(describe(items.map(({ node }) => node)), 'properties'), ...keyFields };
  return { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': names, items: { properties } };
}
