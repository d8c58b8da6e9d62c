import { sameJson } from '../json/equal.ts';
import { parseJson } from '../json/text.ts';
import { isJsonObject, listAt, mapAt, stringAt, valueAt, type JsonObject } from '../json/value.ts';
import type { KeyedPath } from './paths.ts';

/** A set of an object's fields, as `fieldsV1` in Kubernetes' `managedFields`. */
export interface FieldSet {
  [step: string]: FieldSet;
}

/** One writer of an object on the hub, and the fields that it owns, in the form that is stored. */
export interface FieldManager {
  manager: string;
  /** It writes by server-side apply. */
  applied?: true;
  subresource?: string;
  /** When it last changed something. Absent for the write that created the object. */
  at?: number;
  /** Absent if it owns exactly the fields that no other manager owns. */
  fields?: FieldSet;
}

/** One entry of an object's `managedFields`. */
export interface FieldOwner {
  manager: string;
  operation: string;
  time: string;
  fields: JsonObject;
}

export function fieldOwners(live: JsonObject): FieldOwner[] {
  return listAt(live, 'metadata', 'managedFields')
    .filter((entry) => stringAt(entry, 'subresource') !== 'status')
    .map((entry) => ({
      manager: stringAt(entry, 'manager') ?? '',
      operation: stringAt(entry, 'operation') ?? '',
      time: stringAt(entry, 'time') ?? '',
      fields: mapAt(entry, 'fieldsV1'),
    }));
}

/** Turns a key such as `f:spec` or `k:{"name":"app"}` into a path step. */
export function parseFieldsV1Key(name: string): KeyedPath[number] {
  const text = name.slice(2);
  if (name.startsWith('f:')) return text;
  const value = parseJson(text);
  if (name.startsWith('k:') && isJsonObject(value)) return { keys: value };
  return name.startsWith('i:') ? Number(text) : { value };
}

function follow(fields: JsonObject, step: KeyedPath[number]): JsonObject | undefined {
  const name =
    typeof step === 'string'
      ? `f:${step}`
      : Object.keys(fields).find((key) => key !== '.' && sameJson(parseFieldsV1Key(key), step));
  const node = name === undefined ? undefined : valueAt(fields, name);
  return isJsonObject(node) ? node : undefined;
}

/** Whether the manager owns this field, or a field within it. */
export function owns({ fields }: FieldOwner, path: KeyedPath): boolean {
  return path.reduce<JsonObject | undefined>((node, step) => node && follow(node, step), fields) !== undefined;
}

/** Like `owns`, but also true if the field is inside a value that the manager owns as a whole. */
export function covers({ fields }: FieldOwner, path: KeyedPath): boolean {
  const isLeaf = (node: JsonObject) => node !== fields && Object.keys(node).length === 0;
  const descend = (node: JsonObject | undefined, step: KeyedPath[number]) =>
    node && !isLeaf(node) ? follow(node, step) : node;
  return path.reduce(descend, fields) !== undefined;
}

/** The innermost fields that the manager owns. */
export function ownedPaths({ fields }: FieldOwner): KeyedPath[] {
  const leaves = (node: JsonObject, path: KeyedPath): KeyedPath[] => {
    const names = Object.keys(node).filter((name) => name !== '.');
    return names.length === 0
      ? [path]
      : names.flatMap((name) => leaves(mapAt(node, name), [...path, parseFieldsV1Key(name)]));
  };
  return leaves(fields, []).filter((path) => path.length > 0);
}
