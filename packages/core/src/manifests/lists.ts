import { limits } from '../limits.ts';
import { ReadError } from './errors.ts';
import { childOf, textAt, treeOf, type Fields, type Tree } from './tree.ts';

export interface ObjectTree extends Tree {
  content: Fields;
}

/** The objects in the documents, in order, with each list replaced by its items. */
export function* flattenLists(documents: Iterable<Tree>): Generator<ObjectTree> {
  let lists = 0;
  for (const document of documents) {
    const pending: { tree: Tree; list?: Tree }[] = [{ tree: document }];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const object = asObject(next.tree, next.list ? 'list item' : 'document');
      const items = itemsOf(object);
      if (!items) {
        yield next.list ? withTypeOf(next.list, object) : object;
        continue;
      }
      // Aliases can multiply lists that hold no object at all, which no other limit would stop.
      if (++lists > limits.applyObjects || pending.length > limits.applyObjects) {
        throw new ReadError(object.line, 'the lists in this file hold too many entries; apply them in several parts');
      }
      for (const tree of items.toReversed()) pending.push({ tree, list: object });
    }
  }
}

/** Undefined for an object that is not a list, even if its kind ends in "List". */
function itemsOf(object: ObjectTree): Tree[] | undefined {
  const kind = textAt(object, 'kind');
  if (!kind?.endsWith('List')) return undefined;
  const items = childOf(object, 'items');
  if (Array.isArray(items?.content)) return items.content;
  // Go programs write an empty list with `items: null`. Unlike a resource, a list has no name.
  if (items?.content === null && textAt(object, 'metadata', 'name') === undefined) return [];
  if (kind !== 'List') return undefined;
  throw new ReadError((items ?? object).line, 'a List needs its objects here, each after a dash', ['items']);
}

/** An API server leaves `apiVersion` and `kind` out of the items of a typed list, such as a ConfigMapList. */
function withTypeOf(list: Tree, item: ObjectTree): ObjectTree {
  const kind = textAt(list, 'kind')?.slice(0, -'List'.length);
  if (!kind || (textAt(item, 'kind') || kind) !== kind) return item;
  const fields = new Map(item.content);
  for (const [key, value] of Object.entries({ apiVersion: textAt(list, 'apiVersion'), kind })) {
    if (value && !fields.get(key)?.content) fields.set(key, treeOf(value, item.line));
  }
  return { ...treeOf(fields, item.line), content: fields };
}

function asObject(tree: Tree, role: string): ObjectTree {
  const { content, line } = tree;
  if (content instanceof Map) return { ...tree, content };
  const advice = Array.isArray(content)
    ? 'put --- between objects, or put them under the items of a List'
    : 'write an object with apiVersion, kind and metadata, or remove it';
  throw new ReadError(line, `this ${role} is not a mapping; ${advice}`);
}
