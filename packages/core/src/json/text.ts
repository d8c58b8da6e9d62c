import { Fault } from '../fault.ts';
import { isJsonObject, type Json, type JsonObject } from './value.ts';

/** Parses JSON of any depth. An integer past `Number.MAX_SAFE_INTEGER` becomes a bigint. */
export function parseJson(text: string): Json {
  const value = parseRounding(text);
  if (!containsUnsafeNumber(value)) return value;
  return restoreIntegers(value, parseRounding(quoteLongIntegers(text)));
}

/** Undefined if the text is not JSON. */
export function tryParseJson(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** `JSON.stringify`, but for bigints too, and at any depth. */
export function stringifyJson(value: unknown, indent = 0): string {
  try {
    return JSON.stringify(value, null, indent) ?? 'null';
  } catch {
    return stringifyByHand(value, indent);
  }
}

/** A scalar has depth 0, `{}` has depth 1, and `{"a": []}` has depth 2. */
export function nestsDeeperThan(value: Json, depth: number): boolean {
  let level = [value].filter(isCollection);
  for (let reached = 1; level.length > 0; reached++) {
    if (reached > depth) return true;
    const next: Collection[] = [];
    for (const collection of level) {
      for (const child of Object.values(collection)) if (isCollection(child)) next.push(child);
    }
    level = next;
  }
  return false;
}

type Collection = Json[] | JsonObject;

function isCollection(value: Json | undefined): value is Collection {
  return typeof value === 'object' && value !== null;
}

function isUnsafeNumber(value: Json | undefined): value is number {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function parseRounding(text: string): Json {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The engine's message may quote the input, so only the offset is taken from it.
    const offset = /at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(String(error))?.[1];
    const where = offset === undefined ? '' : ` at character ${Number(offset) + 1}`;
    throw new Fault('BadRequest', `the text is not valid JSON${where}; check its quotes, commas and brackets`);
  }
}

function containsUnsafeNumber(root: Json): boolean {
  const pending: (Json | undefined)[] = [root];
  while (pending.length > 0) {
    const value = pending.pop();
    if (Array.isArray(value)) for (const item of value) pending.push(item);
    else if (isJsonObject(value)) for (const key in value) pending.push(value[key]);
    else if (isUnsafeNumber(value)) return true;
  }
  return false;
}

/** Takes valid JSON. Quotes are counted because a pattern for a whole string overflows the stack on a long one. */
function quoteLongIntegers(text: string): string {
  let inString = false;
  return text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return !inString && /^-?\d{16,}$/.test(token) ? `"${token}"` : token;
  });
}

/** Repairs `rounded` in place from `quoted`, which is the same value with each long integer as a string of digits. */
function restoreIntegers(rounded: Json, quoted: Json): Json {
  const pending: [Collection, Collection][] = [];
  const restore = (value: Json, twin: Json): Json => {
    if (isCollection(value) && isCollection(twin)) pending.push([value, twin]);
    return isUnsafeNumber(value) ? exactNumber(value, typeof twin === 'string' ? twin : String(value)) : value;
  };
  const root = restore(rounded, quoted);
  for (const [value, twin] of pending) {
    for (const [key, child] of Object.entries(value)) {
      Reflect.set(value, key, restore(child ?? null, Reflect.get(twin, key)));
    }
  }
  return root;
}

/** `1e18` is written back in digits, so it is a bigint from the start and equals itself after a round trip. */
function exactNumber(value: number, spelling: string): number | bigint {
  if (!Number.isFinite(value)) throw new Fault('BadRequest', 'a number in the JSON is too large; send it as a string');
  return spelling.includes('e') ? value : BigInt(spelling);
}

interface OpenCollection {
  value: object;
  entries: Iterator<[string | number, unknown]>;
  closer: string;
  empty: boolean;
}

/** Keeps its own stack, so depth costs only memory. */
function stringifyByHand(root: unknown, indent: number): string {
  const stack: OpenCollection[] = [];
  const ancestors = new Set<object>();
  const newline = () => (indent > 0 ? `\n${' '.repeat(indent * stack.length)}` : '');

  const begin = (given: unknown): string | undefined => {
    const value = isJsonObject(given) && hasToJson(given) ? given.toJSON() : given;
    if (typeof value === 'bigint') return String(value);
    if (typeof value !== 'object' || value === null) return JSON.stringify(value);
    if (ancestors.has(value)) throw new TypeError('A value that contains itself cannot be written as JSON');
    ancestors.add(value);
    const isList = Array.isArray(value);
    const entries = isList ? value.entries() : Object.entries(value).values();
    stack.push({ value, entries, closer: isList ? ']' : '}', empty: true });
    return isList ? '[' : '{';
  };

  let text = begin(root) ?? 'null';
  for (let open = stack.at(-1); open; open = stack.at(-1)) {
    const entry = open.entries.next();
    if (entry.done) {
      stack.pop();
      ancestors.delete(open.value);
      text += (open.empty ? '' : newline()) + open.closer;
      continue;
    }
    const [key, child] = entry.value;
    const separator = (open.empty ? '' : ',') + newline();
    const start = begin(child);
    if (typeof key === 'number') text += separator + (start ?? 'null');
    else if (start !== undefined) text += separator + JSON.stringify(key) + (indent > 0 ? ': ' : ':') + start;
    else continue;
    open.empty = false;
  }
  return text;
}

function hasToJson(value: object): value is { toJSON(): unknown } {
  return 'toJSON' in value && typeof value.toJSON === 'function';
}
