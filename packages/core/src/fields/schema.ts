import { omit } from '../json/edit.ts';
import { isJsonObject, listAt, mapAt, stringAt, valueAt, type Json, type JsonObject } from '../json/value.ts';

/** Values that can be written in several ways. */
export type ValueFormat = 'quantity' | 'time' | 'selector';

const strings = { type: 'object', additionalProperties: { type: 'string' } };

/** A CRD's schema says nothing of its objects' metadata. */
const metadata = {
  properties: { labels: strings, annotations: strings, finalizers: { type: 'array', 'x-kubernetes-list-type': 'set' } },
};

/** One place in a kind's OpenAPI schema. Where the schema says nothing, neither does this. */
export class Schema {
  static readonly unknown: Schema = new this({}, {}, false);
  /** Of a value that has no parts, whatever its shape. */
  static readonly atomic: Schema = new this({ 'x-kubernetes-map-type': 'atomic' }, {}, false);
  /** Of a kind for which the member publishes none. */
  static readonly missing: Schema = new this({}, {}, false);

  readonly #node: JsonObject;
  readonly #typeName: string;
  readonly #children = new Map<string, Schema>();
  #values: Schema | undefined;

  private constructor(
    node: JsonObject,
    private readonly components: JsonObject,
    /** Stored as a Go type, which does not tell an empty list or map from an absent one. */
    readonly isTyped: boolean,
    private readonly hasStatusSubresource = false,
  ) {
    const reference = stringAt(node, '$ref') ?? stringAt(node, 'allOf', 0, '$ref') ?? '';
    this.#typeName = reference.slice(reference.lastIndexOf('/') + 1);
    this.#node = { ...mapAt(components, this.#typeName), ...node };
  }

  /** @param components The `components.schemas` of an API server's OpenAPI v3 document. */
  static ofBuiltIn(components: JsonObject, name: string): Schema {
    return new Schema({ $ref: name }, components, true);
  }

  static ofCustom(openAPIV3Schema: JsonObject, hasStatusSubresource = false): Schema {
    const root = new Schema(openAPIV3Schema, {}, false, hasStatusSubresource);
    root.#children.set('metadata', new Schema(metadata, {}, true));
    return root;
  }

  field(name: string): Schema {
    const known = this.#children.get(name);
    if (known) return known;
    const node = valueAt(this.#node, 'properties', name);
    // A map's entries are given a default too, but a key with an empty value is not an absent key.
    if (!isJsonObject(node))
      return (this.#values ??= this.#below(omit(mapAt(this.#node, 'additionalProperties'), ['default'])));
    const child = this.#below(node);
    this.#children.set(name, child);
    return child;
  }

  get item(): Schema {
    // On a list, the patch strategy is about its items.
    return (this.#values ??= this.#below({
      ...mapAt(this.#node, 'items'),
      ...(this.isUnion && { 'x-kubernetes-patch-strategy': 'retainKeys' }),
    }));
  }

  hasField(name: string): boolean {
    return valueAt(this.#node, 'properties', name) !== undefined;
  }

  /** Of a kind's root: its authors have provided for a status. */
  get hasStatus(): boolean {
    return this.hasStatusSubresource || this.hasField('status');
  }

  /** Has named fields, which belong together, unlike the entries of a map. Metadata is a bag of maps. */
  get isStruct(): boolean {
    return (
      this.#node.properties !== undefined && !this.#typeName.endsWith('.ObjectMeta') && !this.hasField('annotations')
    );
  }

  /** Whether a struct with only these fields makes sense. A probe needs a handler, though its schema cannot say so. */
  isValidWith(fields: readonly string[]): boolean {
    const required = listAt(this.#node, 'required').filter((name) => typeof name === 'string');
    return !this.isUnion && !this.hasField('httpGet') && required.every((name) => fields.includes(name));
  }

  /** Of a built-in kind's field: the member's description of it tells of a feature gate. */
  get isGated(): boolean {
    return this.isTyped && this.#node['x-gated'] === true;
  }

  get isNullable(): boolean {
    return this.#node.nullable === true;
  }

  get isAtomicMap(): boolean {
    return this.#node['x-kubernetes-map-type'] === 'atomic';
  }

  /** Its fields exclude each other, so when it changes, those that are not wanted must go. */
  get isUnion(): boolean {
    return stringAt(this.#node, 'x-kubernetes-patch-strategy')?.includes('retainKeys') ?? false;
  }

  /** What tells this list's items apart: these fields, their whole values, or nothing. Undefined if it is not said. */
  get listKeys(): string[] | 'value' | 'atomic' | undefined {
    const type = stringAt(this.#node, 'x-kubernetes-list-type');
    const mergeKey = stringAt(this.#node, 'x-kubernetes-patch-merge-key');
    if (type === 'map')
      return listAt(this.#node, 'x-kubernetes-list-map-keys').filter((key) => typeof key === 'string');
    if (type === 'set') return 'value';
    if (type === undefined && mergeKey) return [mergeKey];
    return type === 'atomic' || this.isTyped ? 'atomic' : undefined;
  }

  /** What a strategic merge patch does here, where that is not to merge a map and replace a list. */
  get patchStrategy(): 'merge' | 'replace' | undefined {
    const strategies = stringAt(this.#node, 'x-kubernetes-patch-strategy')?.split(/[,|]/);
    return strategies?.find((strategy) => strategy === 'merge' || strategy === 'replace');
  }

  /** The one field by which a strategic merge patch finds this list's items. */
  get mergeKey(): string | undefined {
    return stringAt(this.#node, 'x-kubernetes-patch-merge-key');
  }

  get default(): Json | undefined {
    return this.#node.default;
  }

  get valueFormat(): ValueFormat | undefined {
    const isQuantityPattern =
      this.#node['x-kubernetes-int-or-string'] === true && stringAt(this.#node, 'pattern')?.includes('KMGTPE');
    if (this.#typeName.endsWith('.resource.Quantity') || isQuantityPattern) return 'quantity';
    if (this.#node.format === 'date-time') return 'time';
    return this.hasField('matchLabels') &&
      this.hasField('matchExpressions') &&
      Object.keys(mapAt(this.#node, 'properties')).length === 2
      ? 'selector'
      : undefined;
  }

  #below(node: JsonObject): Schema {
    return Object.keys(node).length === 0 ? Schema.unknown : new Schema(node, this.components, this.isTyped);
  }
}
