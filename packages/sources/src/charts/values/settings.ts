import { isJsonObject, valueAt, type FieldPath, type Json, type JsonObject } from '@flotilla/core';
import { SourceError } from '../../source-error.ts';

export interface Setting {
  path: FieldPath;
  value: Json;
}

/** Helm's own limits. */
const maxIndex = 65_536;
const maxDepth = 30;

const unescaped = (text: string) => text.replace(/\\(.)/gs, '$1');

/**
 * Reads one argument of `helm --set`, such as `image.tag=v2,hosts={a,b},ports[0].number=80`.
 * @param label Names the argument in an error, which never quotes it.
 */
export function parseSettings(argument: string, label: string): Setting[] {
  const setting = /((?:\\.|[^\\=,])+)=(?:\{((?:\\.|[^\\}])*)\}|(?!\{)((?:\\.|[^\\,])*))(?:,|$)/sy;
  const settings: Setting[] = [];
  while (setting.lastIndex < argument.length) {
    const [, key = '', list, scalar = ''] = setting.exec(argument) ?? [];
    const path = parseKey(key);
    if (!path) {
      const advice = String.raw`Write it as a.b=1, a[0].b=1 or a={1,2}, and a comma in a value as \,`;
      throw new SourceError('InvalidContent', `${label} is not KEY=VALUE. ${advice}`);
    }
    settings.push({ path, value: list === undefined ? typed(scalar) : splitList(list).map(typed) });
  }
  return settings;
}

function parseKey(key: string): FieldPath | undefined {
  const name = String.raw`(?:\\.|[^\\.[])+`;
  const step = String.raw`${name}(?:\[\d+\])*`;
  if (!new RegExp(String.raw`^${step}(?:\.${step})*$`, 's').test(key)) return undefined;
  const path = [...key.matchAll(new RegExp(String.raw`\[(\d+)\]|${name}`, 'gs'))].map(([text, index]) =>
    index === undefined ? unescaped(text) : Number(index),
  );
  const isTooLarge = path.length > maxDepth || path.some((part) => typeof part === 'number' && part > maxIndex);
  return isTooLarge ? undefined : path;
}

const splitList = (list: string) => [...`${list},`.matchAll(/((?:\\.|[^\\,])*),/gs)].map(([, item = '']) => item);

function typed(written: string): Json {
  const text = unescaped(written);
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  if (/^null$/i.test(text)) return null;
  if (!/^(0|[1-9]\d*|[-+]\d+)$/.test(text) || BigInt.asIntN(64, BigInt(text)) !== BigInt(text)) return text;
  return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
}

export function withSettings(values: JsonObject, settings: readonly Setting[]): JsonObject {
  return settings.reduce((result, { path: [key = '', ...rest], value }) => {
    return { ...result, [key]: withValueAt(valueAt(result, key), rest, value) };
  }, values);
}

function withValueAt(parent: Json | undefined, path: FieldPath, value: Json): Json {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  if (typeof step === 'string') return withSettings(isJsonObject(parent) ? parent : {}, [{ path, value }]);
  const items = Array.isArray(parent) ? parent : [];
  const list = Array.from({ length: Math.max(items.length, step + 1) }, (_, index) => items[index] ?? null);
  return list.with(step, withValueAt(list[step], rest, value));
}

/**
 * The numbers and lists that these settings have put into the values. Helm reads a number in a file as a float, and
 * prints 20240101 as 2.0240101e+07. From `--set` it reads an integer.
 */
export function integersIn(values: JsonObject, settings: readonly Setting[]): JsonObject {
  const integers = settings.flatMap((setting) => {
    const firstIndex = setting.path.findIndex((step) => typeof step === 'number');
    const path = firstIndex === -1 ? setting.path : setting.path.slice(0, firstIndex);
    const value = valueAt(values, ...path);
    return typeof value === 'number' || typeof value === 'bigint' || Array.isArray(value) ? { path, value } : [];
  });
  return withSettings({}, integers);
}
