import { findCondition } from '../health/health.ts';
import { mapAt, stringAt, valueAt } from '../json/value.ts';
import type { Resource } from '../objects/resource.ts';

export type Cell = (object: Resource) => string | undefined;

/** By heading. */
export type Columns = Record<string, Cell>;

/** A kind's columns, and those that `-o wide` adds. */
export interface Layout {
  usual: Columns;
  wide?: Columns;
}

export function age(timestamp: string | undefined, now = Date.now()): string {
  const seconds = Math.max(0, (now - Date.parse(timestamp ?? '')) / 1000);
  const [unit, size] = Object.entries({ d: 86_400, h: 3600, m: 60 }).find(([, one]) => seconds >= 2 * one) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export const field =
  (...path: string[]) =>
  (object: Resource) => {
    const value = valueAt(object, ...path);
    return value === undefined || typeof value === 'object' ? undefined : String(value);
  };

export const condition = (type: string, part: string) => (object: Resource) =>
  stringAt(findCondition(object, type), part);

/** A map, as `a=1,b=2`. */
export const pairs =
  (...path: string[]) =>
  (object: Resource) =>
    Object.entries(mapAt(object, ...path))
      .flatMap(([key, value]) => (typeof value === 'string' ? `${key}=${value}` : []))
      .join(',');

export const labels = pairs('metadata', 'labels');

export const named: Columns = { NAME: ({ metadata }) => metadata.name };
export const created: Columns = { AGE: ({ metadata }) => age(metadata.creationTimestamp) };
