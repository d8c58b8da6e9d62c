import { omit } from '../json/edit.ts';
import { isJsonObject, listAt, mapAt, stringAt, valueAt, type Json, type JsonObject } from '../json/value.ts';

/** The kinds of value that have several equivalent spellings. */
export type ValueFormat = 'quantity' | 'time' | 'selector';

const strings = { type: 'object', additionalProperties: { type: 'string' } };

/** A CRD's schema says nothing of its objects' metadata. */
const metadata = {
  properties: { labels: strings, annotations: strings, finalizers: { type: 'array', 'x-kubernetes-list-type': 'set' } },
};

/** One node of a kind's OpenAPI schema. A field that the schema does not describe is `Schema.unknown`. */
export class Schema {
  static readonly unknown: Schema = new this({}, {}, false);
  /** For a value that is replaced as a whole, whatever its shape. */
  static readonly atomic: Schema = new this({ 'x-kubernetes-map-type': 'atomic' }, {}, false);
  /** For a kind whose schema the member does not publish. */
  static readonly missing: Schema = new this({}, {}, false);

  readonly #node: JsonObject;
  readonly #typeName: string;
  readonly #children = new Map<string, Schema>();
  #values: Schema | undefined;
  #item: Schema | undefined;

  private constructor(
    node: JsonObject,
    private readonly components: JsonObject,
    /** The API server stores the value as a Go type, which does not tell an empty list or map from an absent one. */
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
    // OpenAPI gives a map's values a default too. Drop it, since a key with an empty value is not an absent key.
    if (!isJsonObject(node))
      return (this.#values ??= this.#below(omit(mapAt(this.#node, 'additionalProperties'), ['default'])));
    const child = this.#below(node);
    this.#children.set(name, child);
    return child;
  }

  get item(): Schema {
    // On a list, the patch strategy is about its items.
    return (this.#item ??= this.#below({
      ...mapAt(this.#node, 'items'),
      ...(this.isUnion && { 'x-kubernetes-patch-strategy': 'retainKeys' }),
    }));
  }

  hasField(name: string): boolean {
    return valueAt(this.#node, 'properties', name) !== undefined;
  }

  /** For a kind's root: whether the kind declares a status. */
  get hasStatus(): boolean {
    return this.hasStatusSubresource || this.hasField('status');
  }

  /** Has named fields that belong together, unlike the entries of a map. Metadata counts as a map. */
  get isStruct(): boolean {
    return (
      this.#node.properties !== undefined && !this.#typeName.endsWith('.ObjectMeta') && !this.hasField('annotations')
    );
  }

  /** Whether the struct is valid with only these fields. A probe needs a handler, though its schema cannot say so. */
  isValidWith(fields: readonly string[]): boolean {
    const required = listAt(this.#node, 'required').filter((name) => typeof name === 'string');
    return !this.isUnion && !this.hasField('httpGet') && required.every((name) => fields.includes(name));
  }

  /** For a built-in kind's field: whether the member's description of it mentions a feature gate. */
  get isGated(): boolean {
    return this.isTyped && this.#node['x-gated'] === true;
  }

  get isNullable(): boolean {
    return this.#node.nullable === true;
  }

  get isAtomicMap(): boolean {
    return this.#node['x-kubernetes-map-type'] === 'atomic';
  }

  /** The struct's fields exclude each other, so when it changes, the unwanted fields must be removed. */
  get isUnion(): boolean {
    return stringAt(this.#node, 'x-kubernetes-patch-strategy')?.includes('retainKeys') ?? false;
  }

  /** What identifies this list's items: key fields, the whole value, or nothing (atomic). Undefined if not declared. */
  get listKeys(): string[] | 'value' | 'atomic' | undefined {
    const type = stringAt(this.#node, 'x-kubernetes-list-type');
    if (type === 'map')
      return listAt(this.#node, 'x-kubernetes-list-map-keys').filter((key) => typeof key === 'string');
    if (type === 'set') return 'value';
    if (type === undefined && this.mergeKey) return [this.mergeKey];
    return type === 'atomic' || this.isTyped ? 'atomic' : undefined;
  }

  /** The declared strategy of a strategic merge patch. Without one, a map is merged and a list is replaced. */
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
    const hasSelectorFields = this.hasField('matchLabels') && this.hasField('matchExpressions');
    return hasSelectorFields && Object.keys(mapAt(this.#node, 'properties')).length === 2 ? 'selector' : undefined;
  }

  #below(node: JsonObject): Schema {
    return Object.keys(node).length === 0 ? Schema.unknown : new Schema(node, this.components, this.isTyped);
  }
}
