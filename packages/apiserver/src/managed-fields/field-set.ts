import { compareText, isJsonObject, type FieldSet, type Json } from '@flotilla/core';

/*
 * Sets of fields, in the form that `managedFields` shows. A node is in the set if it has the key "." or no key at all.
 * The empty set is `undefined`.
 */

export type Fields = FieldSet | undefined;

export function isMember(fields: Fields): boolean {
  return fields !== undefined && ('.' in fields || Object.keys(fields).length === 0);
}

export function stepsIn(fields: Fields): string[] {
  return Object.keys(fields ?? {}).filter((step) => step !== '.');
}

export function fieldsOf(isIn: boolean, children: readonly (readonly [string, Fields])[]): Fields {
  const node: FieldSet = {};
  let isBranch = false;
  for (const [step, child] of children) {
    if (!child) continue;
    if (isIn && !isBranch) node['.'] = {};
    node[step] = child;
    isBranch = true;
  }
  return isIn || isBranch ? node : undefined;
}

function combine(left: Fields, right: Fields, keeps: (inLeft: boolean, inRight: boolean) => boolean): Fields {
  if (!left) return keeps(false, true) ? right : undefined;
  if (!right) return keeps(true, false) ? left : undefined;
  const steps = [...new Set([...stepsIn(left), ...stepsIn(right)])];
  return fieldsOf(
    keeps(isMember(left), isMember(right)),
    steps.map((step) => [step, combine(left[step], right[step], keeps)]),
  );
}

export function union(sets: readonly Fields[]): Fields {
  return sets.reduce((all, next) => combine(all, next, (a, b) => a || b), undefined);
}

export const intersection = (left: Fields, right: Fields) => combine(left, right, (a, b) => a && b);
export const difference = (left: Fields, right: Fields) => combine(left, right, (a, b) => a && !b);

/** The paths of at most `most` members, leaving out those that lie within another member. */
export function outermostPaths(fields: Fields, most: number): string[][] {
  const paths: string[][] = [];
  const visit = (node: Fields, path: string[]) => {
    if (paths.length >= most) return;
    if (isMember(node)) paths.push(path);
    else for (const step of stepsIn(node).sort(compareText)) visit(node?.[step], [...path, step]);
  };
  visit(fields, []);
  return paths;
}

export function isFieldSet(value: Json | undefined): value is FieldSet {
  return (
    isJsonObject(value) &&
    Object.entries(value).every(([step, child]) => /^(\.$|[fkv]:)/.test(step) && isFieldSet(child))
  );
}
