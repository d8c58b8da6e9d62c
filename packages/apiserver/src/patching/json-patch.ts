import {
  applyPatch,
  count,
  Fault,
  isJsonObject,
  limits,
  pointerSteps,
  resolvePointer,
  sameJson,
  stringAt,
  stringifyJson,
  valueAt,
} from '@flotilla/core';
import type { Json } from '@flotilla/core';

/** As in Kubernetes. */
const mostOperations = 10_000;

function at(root: Json, pointer: string): Json | undefined {
  const path = resolvePointer(pointer, root);
  return path && valueAt(root, ...path);
}

function pointerIn(operation: Json, field: string): string {
  const pointer = stringAt(operation, field);
  if (pointer === undefined || !/^(\/|$)/.test(pointer) || pointerSteps(pointer).length > limits.objectDepth)
    throw new Fault('Invalid', `Each operation of this JSON patch needs a "${field}" such as /spec/replicas.`);
  return pointer;
}

function valueIn(operation: Json): Json {
  const value = valueAt(operation, 'value');
  if (value === undefined) throw new Fault('Invalid', 'An add, replace or test in a JSON patch needs a "value".');
  return value;
}

/** Applies a JSON Patch (RFC 6902). A Fault names a path, and no value. */
export function jsonPatch(target: Json, operations: Json): Json {
  if (!Array.isArray(operations)) throw new Fault('BadRequest', 'A JSON patch is a list of operations.');
  if (operations.length > mostOperations)
    throw new Fault('RequestEntityTooLarge', `A JSON patch has at most ${count(mostOperations, 'operation')}.`);
  let copiedBytes = 0;

  return operations.reduce<Json>((root, operation) => {
    const [op, path] = [stringAt(operation, 'op'), pointerIn(operation, 'path')];
    const add = (to: Json, value: Json) => applyPatch(to, { operator: 'add', path, value });
    if (op === 'add') return add(root, valueIn(operation));
    if (op === 'remove') return applyPatch(root, { operator: op, path });
    if (op === 'replace') {
      // Kubernetes lets a replace add a missing key, and a template lacks the fields that a cluster would default.
      const isInMap = isJsonObject(at(root, path.slice(0, path.lastIndexOf('/'))));
      return applyPatch(root, { operator: isInMap ? 'add' : op, path, value: valueIn(operation) });
    }
    if (op === 'test') {
      if (sameJson(at(root, path) ?? null, valueIn(operation))) return root;
      throw new Fault('Invalid', `The patch's test of ${path} failed, so nothing was changed.`);
    }
    if (op !== 'move' && op !== 'copy')
      throw new Fault('Invalid', 'The "op" of a JSON patch must be add, remove, replace, move, copy or test.');

    const from = pointerIn(operation, 'from');
    const value = at(root, from);
    if (value === undefined) throw new Fault('Invalid', `cannot ${op} ${from}: it does not exist`);
    if (op === 'move') return add(applyPatch(root, { operator: 'remove', path: from }), value);
    // A few dozen copies of a map into itself would fill any memory.
    copiedBytes += stringifyJson(value).length;
    if (copiedBytes > limits.objectBytes) throw new Fault('Invalid', 'The patch copies more than one object may hold.');
    return add(root, value);
  }, target);
}
