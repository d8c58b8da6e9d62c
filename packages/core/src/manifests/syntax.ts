import { loadAll, Schema, Type, YAMLException, type EventType, type State } from 'js-yaml';
import { limits } from '../limits.ts';
import type { Document } from './documents.ts';
import { ReadError } from './errors.ts';
import { explainSyntaxError } from './syntax-errors.ts';

declare module 'js-yaml' {
  interface LoadOptions {
    maxDepth?: number;
  }
  interface State {
    tag: string | null;
    anchor: string | null;
    anchorMap: Record<string, unknown>;
  }
}

export type Pair = readonly [key: Syntax, value: Syntax];

type Content =
  | { kind: 'scalar'; text: string; plain: boolean }
  | { kind: 'sequence'; items: Syntax[] }
  | { kind: 'mapping'; pairs: Pair[] }
  | { kind: 'cycle' };

/** A YAML node as written. Scalars have no type yet, and an alias is the same object as its anchor. */
export class Syntax {
  tag: string | undefined;
  anchored = false;

  constructor(
    readonly line: number,
    readonly content: Content,
    private readonly numberKey: (key: Syntax) => number,
  ) {}

  /** js-yaml stores a value under `String(key)`. Giving each key a unique number preserves duplicates, order and lines. */
  toString(): string {
    return String(this.numberKey(this));
  }

  /** js-yaml does not call `toString` on what looks like a plain object. */
  get [Symbol.toStringTag](): string {
    return 'Syntax';
  }
}

/** A node that js-yaml has begun and not finished. */
interface OpenNode {
  line: number;
  keys: Syntax[];
}

/** Lets every tag through untouched. */
const schema = new Schema(
  (['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
);

/** Well above an object's depth limit, which is checked later with a better message, and well below the stack's limit. */
const maxDepth = 3 * limits.objectDepth;

/** Bounds memory. Real manifests spend more than ten bytes on a node, so they meet the size limit first. */
export const nodeLimits = { inFile: limits.applyBytes / 10, inObject: limits.objectBytes / 6 };

/**
 * Gives one root for each YAML document in the text. js-yaml has no syntax tree, so its listener swaps each finished
 * value for a `Syntax`, which js-yaml then stores in the parent.
 */
export function parseSyntax(document: Document, maxNodes: number): Syntax[] {
  const enclosing: OpenNode[] = [];
  const outermost: OpenNode = { line: document.firstLine, keys: [] };
  let open = outermost;
  let nodes = 0;
  const numberKey = (key: Syntax) => open.keys.push(key) - 1;

  function toSyntax(value: unknown, plain = false): Syntax {
    if (value instanceof Syntax) return value;
    if (++nodes > maxNodes)
      throw new ReadError(open.line, 'this document holds too many values; split it into several');
    return new Syntax(open.line, contentOf(value, plain), numberKey);
  }

  function contentOf(value: unknown, plain: boolean): Content {
    if (typeof value === 'string') return { kind: 'scalar', text: value, plain };
    if (typeof value !== 'object' || value === null) return { kind: 'scalar', text: '', plain: true };
    if (Array.isArray(value)) return { kind: 'sequence', items: value.map((item) => toSyntax(item)) };
    const pair = (id: string): Pair => [toSyntax(open.keys[Number(id)]), toSyntax(Reflect.get(value, id))];
    return { kind: 'mapping', pairs: Object.keys(value).map(pair) };
  }

  function finish({ kind, result, tag, anchor, anchorMap }: State): Syntax {
    // Only an alias has a result but no kind. If that is not a `Syntax` yet, the alias lies inside its own anchor.
    const isCycle = !kind && result !== null && !(result instanceof Syntax);
    const node = isCycle ? new Syntax(open.line, { kind: 'cycle' }, numberKey) : toSyntax(result, tag === '?');
    if (tag !== null && tag !== '?') node.tag = tag;
    if (anchor !== null) {
      node.anchored = true;
      anchorMap[anchor] = node;
    }
    return node;
  }

  function listener(event: EventType, state: State): void {
    if (event === 'open') {
      enclosing.push(open);
      open = { line: document.firstLine + state.line, keys: [] };
    } else {
      state.result = finish(state);
      open = enclosing.pop() ?? outermost;
    }
  }

  try {
    return loadAll(document.text, null, { schema, maxDepth, listener }).map((root) => toSyntax(root));
  } catch (error) {
    // js-yaml's pattern for tags runs out of stack on one that is megabytes long.
    if (error instanceof RangeError) throw new ReadError(open.line, 'this is too long to read; shorten it');
    throw error instanceof YAMLException ? explainSyntaxError(error, document, open.line) : error;
  }
}
