import { Fault } from '../fault.ts';
import { omit } from './edit.ts';
import { isJsonObject, valueAt, type Json } from './value.ts';

/** One operation of a JSON Patch (RFC 6902), of the three that Karmada's overriders have. */
export interface PatchOperation {
  operator: 'add' | 'remove' | 'replace';
  path: string;
  value?: Json;
}

export function pointerSteps(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function escapePointerStep(step: string): string {
  return step.replaceAll('~', '~0').replaceAll('/', '~1');
}

/**
 * A patched copy that shares the unchanged parts. As in Karmada, a negative index counts from a list's end. A Fault names
 * the path, never a value. JSON Patch libraries copy through JSON text, refuse some keys, and quote the document in errors.
 */
export function applyPatch(root: Json, { operator, path, value = null }: PatchOperation): Json {
  if (path === '' && operator !== 'remove') return value;
  const refuse = (cause: string) => new Fault('Invalid', `cannot ${operator} ${path || 'the whole'}: ${cause}`);
  if (!path.startsWith('/')) throw refuse('a path must start with "/"');
  const steps = pointerSteps(path);

  const patch = (parent: Json, depth: number): Json => {
    const [step = '', isLast] = [steps[depth], depth === steps.length - 1];
    const adds = isLast && operator === 'add';
    const missing = () => refuse(`${isLast && !adds ? 'it' : path.split('/', depth + 2).join('/')} does not exist`);
    if (Array.isArray(parent)) {
      const index = positionOf(step, parent.length, adds);
      if (index === undefined) throw missing();
      const items = isLast ? (operator === 'remove' ? [] : [value]) : [patch(parent[index] ?? null, depth + 1)];
      return [...parent.slice(0, index), ...items, ...parent.slice(adds ? index : index + 1)];
    }
    if (!isJsonObject(parent)) throw refuse(`${path.split('/', depth + 1).join('/') || 'the whole'} is no map or list`);
    const child = valueAt(parent, step);
    if (child === undefined && !adds) throw missing();
    if (isLast && operator === 'remove') return omit(parent, [step]);
    return { ...parent, [step]: isLast ? value : patch(child ?? null, depth + 1) };
  };
  return patch(root, 0);
}

function positionOf(step: string, length: number, adds: boolean): number | undefined {
  if (step === '-' && adds) return length;
  if (!/^-?\d+$/.test(step)) return undefined;
  const places = adds ? length + 1 : length;
  const position = Number(step) < 0 ? Number(step) + places : Number(step);
  return position >= 0 && position < places ? position : undefined;
}
