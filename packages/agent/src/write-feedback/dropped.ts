import { equivalent, formatKeyedPath, isJsonObject, valueAt } from '@flotilla/core';
import type { Difference, GroupKind, Json, KeyedPath, Schema } from '@flotilla/core';
import { isIgnorable } from '../fields/ignorable.ts';
import { schemaAt } from '../fields/locate.ts';

/** A field that was sent, and that the member's object lacks. */
export interface Dropped {
  field: string;
  /** The member's schema says that the field is behind a feature gate. */
  isGated: boolean;
}

/** By kind, the fields that an API server clears because they mean nothing there, such as a ClusterIP's node port. */
const clearedByServer: Record<string, RegExp> = {
  '/Service':
    /^spec\.(sessionAffinityConfig|(ex|in)ternalTrafficPolicy|ipFamil|clusterIP|healthCheckNodePort|allocateLoadBalancerNodePorts|loadBalancerClass|ports\[.*\]\.nodePort)/,
  '/ServiceAccount': /^secrets\[.*\]\./,
  '/Secret': /^stringData/,
};

/** Annotations in which older API versions stored what is a field today. An API server drops them on conversion. */
const conversionAnnotation = /\.annotations\[(deprecated\.|(autoscaling|pod)\.(alpha|beta)\.kubernetes\.io\/)/;

function lacking(wanted: Json | undefined, actual: Json | undefined, path: KeyedPath, schema: Schema): Dropped[] {
  if (wanted === undefined || wanted === null || wanted === '') return [];
  const here = (isGated: boolean) => [{ field: formatKeyedPath(path), isGated }];
  // An API server omits most false and zero values. A gated field is optional, so there it would have kept them.
  if (typeof wanted !== 'object') return actual === undefined && (wanted || schema.isGated) ? here(schema.isGated) : [];

  const within = isJsonObject(wanted)
    ? Object.keys(wanted).flatMap((key) =>
        lacking(wanted[key], valueAt(actual, key), [...path, key], schema.field(key)),
      )
    : wanted.flatMap((item, at) => lackingOfItem(item, actual, [...path, at], schema.item));
  const meaningful = within.filter(({ field }) => !conversionAnnotation.test(field));
  if (actual !== undefined || meaningful.length === 0) return meaningful;
  return here(schema.isGated || meaningful.some(({ isGated }) => isGated));
}

/** Items may have been added or moved. Of those that agree with ours, the one that lacks the least is the match. */
function lackingOfItem(item: Json, list: Json | undefined, path: KeyedPath, schema: Schema): Dropped[] {
  if (!Array.isArray(list)) return lacking(item, undefined, path, schema);
  const candidates = list
    .filter((other) => agrees(item, other, schema))
    .map((other) => lacking(item, other, path, schema));
  return candidates.sort((a, b) => a.length - b.length)[0] ?? [];
}

/** Whether all the values that both sides have are equal. Lists are not compared. */
function agrees(left: Json | undefined, right: Json | undefined, schema: Schema): boolean {
  if (left === undefined || left === null || right === undefined || Array.isArray(left)) return true;
  if (!isJsonObject(left)) return !left || equivalent(left, right, schema);
  return Object.keys(left).every((key) => agrees(left[key], valueAt(right, key), schema.field(key)));
}

/**
 * The fields that the member dropped, among the differences between what was sent and what it stored. A changed or
 * added value is defaulting or admission, and an empty value means the same as none.
 */
export function droppedAmong(
  differences: readonly Difference[],
  { group, kind }: GroupKind,
  schema: Schema,
): Dropped[] {
  return differences
    .filter(({ path }) => isIgnorable(path))
    .flatMap(({ path, wanted, actual }) => lacking(wanted, actual, path, schemaAt(schema, path)))
    .filter(({ field }) => !clearedByServer[`${group}/${kind}`]?.test(field) && !conversionAnnotation.test(field));
}
