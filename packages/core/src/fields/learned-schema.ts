import { isJsonObject, mapAt, valueAt, type JsonObject } from '../json/value.ts';
import { fieldOwners, parseFieldsV1Key } from './managers.ts';
import { Schema } from './schema.ts';

/** The one key of a built-in list that manifests leave to its default. */
const keyDefaults: JsonObject = { protocol: 'TCP' };

/** A stand-in for a schema that is not published: the keys of the lists, as an object's `managedFields` shows them. */
export function schemaLearnedFrom(live: JsonObject): Schema {
  return Schema.ofCustom(describe(fieldOwners(live).map(({ fields }) => fields)));
}

/** The OpenAPI for one place, from what each manager owns there. */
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
  // An item's applier owns the keys that it set. One that it does not own has its default.
  const defaultOf = (name: string) =>
    valueAt(items.find(({ node }) => node['.'] && !node[`f:${name}`])?.keys, name) ?? valueAt(keyDefaults, name);
  const keyFields = Object.fromEntries(names.map((name) => [name, { default: defaultOf(name) }]));
  const properties = { ...mapAt(describe(items.map(({ node }) => node)), 'properties'), ...keyFields };
  return { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': names, items: { properties } };
}
