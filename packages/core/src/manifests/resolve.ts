import { splitDocuments } from './documents.ts';
import { ReadError } from './errors.ts';
import { readPlainScalar, spellKey, type Scalar } from './scalars.ts';
import { parseSyntax, type Pair, type Syntax } from './syntax.ts';
import { isMergeTag, isStandardTag, readTaggedScalar } from './tags.ts';
import { treeOf, type Fields, type Tree } from './tree.ts';

/** Merges copy keys, and each use of an aliased key is measured, before any size is known. So that work has its own limits. */
const maxCopiedKeys = 2_000_000;
const maxCopiedKeyCharacters = 50 * maxCopiedKeys;

const tagAdvice = 'the tag is unknown or does not fit the value; remove it, or quote text that starts with !';

export interface ReadOptions {
  /** Reads a repeated key as Helm does, instead of refusing it. */
  lastKeyWins?: boolean;
}

/** The documents of a file that are not empty, each parsed only when it is asked for. */
export function* resolveDocuments(file: string, maxNodes: number, options: ReadOptions = {}): Generator<Tree> {
  const resolver = new Resolver(options);
  for (const document of splitDocuments(file)) {
    for (const root of parseSyntax(document, maxNodes)) {
      const tree = resolver.resolve(root);
      if (tree.content !== null) yield tree;
    }
  }
}

/** Gives syntax the meaning that kubectl gives it: types, keys, merges and aliases. */
class Resolver {
  private readonly path: (string | number)[] = [];
  private readonly anchors = new WeakMap<Syntax, Tree>();
  private copiedKeys = 0;
  private copiedKeyCharacters = 0;

  constructor(private readonly options: ReadOptions) {}

  resolve(node: Syntax): Tree {
    if (!node.anchored) return treeOf(this.contentOf(node), node.line);
    const tree = this.anchors.get(node) ?? treeOf(this.contentOf(node), node.line);
    this.anchors.set(node, tree);
    return tree;
  }

  private contentOf({ content, tag, line }: Syntax): Tree['content'] {
    if (content.kind === 'scalar') return this.scalarOf(content.text, content.plain, tag, line);
    if (content.kind === 'cycle') this.refuse(line, 'this alias lies inside its own anchor; move it out');
    if (tag !== undefined && !isStandardTag(tag)) this.refuse(line, tagAdvice);
    if (content.kind === 'mapping') return this.fieldsOf(content.pairs);
    return content.items.map((item, index) => this.resolveChild(index, item));
  }

  private resolveChild(step: string | number, node: Syntax): Tree {
    this.path.push(step);
    const tree = this.resolve(node);
    this.path.pop();
    return tree;
  }

  private scalarOf(text: string, plain: boolean, tag: string | undefined, line: number): Scalar {
    const value = tag !== undefined ? readTaggedScalar(tag, text) : plain ? readPlainScalar(text) : text;
    if (value === undefined) this.refuse(line, tagAdvice);
    if (typeof value === 'number' && !Number.isFinite(value)) {
      this.refuse(line, 'JSON has no infinite or undefined numbers; quote the value to make it text');
    }
    if (/\p{Surrogate}/u.test(text)) this.refuse(line, 'an escape gives half of a character; write the whole one');
    return value;
  }

  /** As in kubectl, and unlike the YAML specification, a merge overrides the keys that are written above it. */
  private fieldsOf(pairs: Pair[]): Fields {
    const fields: Fields = new Map();
    const linesOfKeys = new Map<string, number>();
    for (const [keyNode, valueNode] of pairs) {
      if (isMergeKey(keyNode)) {
        this.merge(fields, this.resolve(valueNode), keyNode.line);
        continue;
      }
      const key = this.keyOf(keyNode);
      const earlier = linesOfKeys.get(key);
      if (earlier !== undefined && !this.options.lastKeyWins) {
        const reason = `this key is already on line ${earlier}; remove one, or put --- between two objects`;
        throw new ReadError(keyNode.line, reason, [...this.path, key]);
      }
      linesOfKeys.set(key, keyNode.line);
      fields.set(key, { ...this.resolveChild(key, valueNode), line: keyNode.line });
    }
    return fields;
  }

  private keyOf(node: Syntax): string {
    if (node.content.kind !== 'scalar') {
      this.refuse(node.line, 'a key is a mapping or a list; if this is a {{ template }}, render it or quote it');
    }
    const { content } = this.resolve(node);
    if (typeof content === 'object') this.refuse(node.line, 'a key is empty or reads as null; quote it');
    if (node.anchored) this.countCopiedKey(node.content.text, node.line);
    return spellKey(content, node.content.text);
  }

  /** Among several mappings in one merge, the first wins. */
  private merge(fields: Fields, sources: Tree, line: number): void {
    for (const { content } of Array.isArray(sources.content) ? sources.content.toReversed() : [sources]) {
      if (!(content instanceof Map)) this.refuse(line, '<< merges only mappings; give it one, or a list of them');
      this.countCopiedKey('<<', line);
      for (const [key, child] of content) {
        this.countCopiedKey(key, line);
        fields.set(key, child);
      }
    }
  }

  private countCopiedKey(key: string, line: number): void {
    this.copiedKeyCharacters += key.length;
    if (++this.copiedKeys > maxCopiedKeys || this.copiedKeyCharacters > maxCopiedKeyCharacters) {
      this.refuse(line, 'merges and aliases copy too many keys in this file; use fewer, or split the file');
    }
  }

  private refuse(line: number, reason: string): never {
    throw new ReadError(line, reason, this.path);
  }
}

function isMergeKey({ content, tag }: Syntax): boolean {
  return content.kind === 'scalar' && content.text === '<<' && (tag === undefined ? content.plain : isMergeTag(tag));
}
