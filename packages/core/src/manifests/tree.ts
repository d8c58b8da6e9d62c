import { stringifyJson } from '../json/text.ts';
import type { FieldPath } from '../field-path.ts';
import type { Json, JsonObject } from '../json/value.ts';
import type { Scalar } from './scalars.ts';

/** A JSON value with line numbers. Aliases share their content, so the size is known before they are expanded. */
export interface Tree {
  /** For a field, the line of its key. */
  line: number;
  content: Scalar | Tree[] | Fields;
  /** The length of its compact JSON in UTF-8. */
  bytes: number;
  depth: number;
}

export type Fields = Map<string, Tree>;

export function treeOf(content: Tree['content'], line: number): Tree {
  if (typeof content !== 'object' || content === null) return { line, content, bytes: scalarBytes(content), depth: 0 };
  let bytes = 0;
  let depth = 0;
  for (const [key, child] of content.entries()) {
    bytes += (typeof key === 'string' ? scalarBytes(key) + ':'.length : 0) + child.bytes + ','.length;
    depth = Math.max(depth, child.depth);
  }
  // The closing bracket takes the place of the last comma.
  return { line, content, bytes: Math.max(bytes + 1, '[]'.length), depth: depth + 1 };
}

export function childOf({ content }: Tree, step: string | number): Tree | undefined {
  if (content instanceof Map) return content.get(String(step));
  return Array.isArray(content) && typeof step === 'number' ? content[step] : undefined;
}

export function textAt(root: Tree, ...path: FieldPath): string | undefined {
  const content = path.reduce<Tree | undefined>((tree, step) => tree && childOf(tree, step), root)?.content;
  return typeof content === 'string' ? content : undefined;
}

/** The line of the field at `path`, or of its nearest existing ancestor. */
export function lineAt(root: Tree, path: FieldPath): number {
  let tree = root;
  for (const step of path) {
    const child = childOf(tree, step);
    if (!child) break;
    tree = child;
  }
  return tree.line;
}

/** Check the tree's size and depth first. Each alias becomes a copy, so the result shares nothing. */
export function expand({ content }: Tree): Json {
  if (content instanceof Map) return expandFields(content);
  return Array.isArray(content) ? content.map(expand) : content;
}

export function expandFields(fields: Fields): JsonObject {
  return Object.fromEntries(Array.from(fields, ([key, child]) => [key, expand(child)]));
}

const encoder = new TextEncoder();

function scalarBytes(scalar: Scalar): number {
  if (typeof scalar !== 'string') return String(scalar).length;
  const needsNoEncoding = !/[^ -~]|["\\]/.test(scalar);
  return needsNoEncoding ? scalar.length + '""'.length : encoder.encode(stringifyJson(scalar)).length;
}
