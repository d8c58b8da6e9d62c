/** What the API server needs from the program that it serves. It keeps no objects of its own, and knows no kind. */
import type {
  FieldManager,
  FieldValidation,
  GroupKind,
  Json,
  JsonObject,
  KindInfo,
  Layout,
  ObjectKey,
  ObjectRef,
  Resource,
  Schema,
} from '@flotilla/core';
import type { FastifyRequest } from 'fastify';
import type { ManagerUpdate } from './managed-fields/update.ts';
import type { KindVersion } from './schemas/definition.ts';
import type { View, ViewChange, WatchCache } from './watch-cache.ts';

/** Each method that takes a request acts with the rights of that request's caller. */
export interface Backend {
  /** Resolves once every acknowledged write can be read. */
  reader(request: FastifyRequest): Promise<ObjectReader>;
  /** Stores all that `change` writes, or nothing. `change` may run more than once, so it must have no other effect. */
  write(request: FastifyRequest, write: Write, change: (writer: ObjectWriter) => Written): Promise<WriteResult>;
  /** For a foreground deletion: resolves once the dependents of a deleted object are gone, or throws a Timeout. */
  awaitDependents(ref: ObjectRef, seconds: number): Promise<void>;
  authorizer(request: FastifyRequest): Promise<Authorizer>;
  openApiSources(apiVersion: string): Promise<OpenApiSources & { /** Changes whenever they do. */ etag: string }>;
  /** What `/version` reports, as major, minor and patch. */
  kubernetesVersion(): number[];
  watchCache: WatchCache;
  /** For a kind that is stored apart, with resource versions of its own. undefined for the reader's kinds. */
  separateCollection?(kind: GroupKind): Promise<Collection> | undefined;
}

type Awaitable<T> = T | Promise<T>;

/** The objects of one kind, for one get, list or watch. The reader decides which of them the caller may see. */
export interface Collection {
  /** Whatever is read from now on has at least the changes up to this resource version. */
  readonly version: number;
  get(ref: ObjectRef): Awaitable<View | undefined>;
  /** In an order that `from` can resume. A list stops asking for pages once it is full. */
  pages(options: ListOptions): Iterable<Iterable<View>> | AsyncIterable<Iterable<View>>;
  /** The next changes after a version, and the version that they lead to. undefined if they are no longer known. */
  changesSince(version: number): Awaitable<{ changes: ViewChange[]; upTo: number } | undefined>;
  /** Resolves when there may be changes after this version, when aborted, or when the time is up. */
  changedAfter(version: number, signal: AbortSignal, withinMs?: number): Promise<void>;
}

export interface Kinds {
  all(): KindInfo[];
  find(kind: GroupKind, version?: string): KindInfo | undefined;
  findByPlural(group: string, plural: string, version?: string): KindInfo | undefined;
  isReadOnly(kind: GroupKind): boolean;
  /** Whether a CRD may still add kinds to this group. Objects of such a kind may be written before their CRD. */
  isExtensible(group: string): boolean;
}

interface State {
  kinds: Kinds;
  /** How the lists and maps of a kind merge. */
  schemaOf(kind: KindVersion): Schema;
}

export interface ObjectReader extends State {
  /** The resource version of the whole store. */
  readonly version: number;
  /** The kinds that discovery lists for this client. */
  discoverable(): KindInfo[];
  /** Throws Forbidden if the caller may not read this collection or object. */
  requireReadable(kind: KindInfo, scope: { namespace?: string; name?: string }): void;
  get(ref: ObjectRef): View | undefined;
  /** In order of namespace and name. */
  list(kind: GroupKind, options: ListOptions): Iterable<View>;
  /** The object as the caller may see it. undefined if the caller may not see it at all. */
  show(view: View): Resource | undefined;
  columnsOf(kind: KindInfo, version: string): Layout;
}

export interface ListOptions {
  /** All namespaces if absent. */
  namespace?: string;
  /** The first object to list, for a page after the first. */
  from?: { namespace: string; name: string };
  hasLabelSelector?: boolean;
  /** The values that the field selector requires. Objects without them may be left out. */
  fields?: ReadonlyMap<string, string>;
}

export interface WriteOptions {
  /** The field manager. */
  manager: string;
  dryRun?: boolean;
}

/** What is known of a write before it starts. */
export interface Write extends WriteOptions {
  resource: { group: string; version: string; plural: string };
  /** The object or the patch whose fields are to be checked. Absent for a delete and for a subresource. */
  content?: { body: Json; isPatch: boolean; fieldValidation: FieldValidation };
}

/** One transaction. Reads see its own writes. */
export interface ObjectWriter extends State, WriteOptions {
  now: number;
  /** Throws Forbidden if the caller may not write this object. */
  requireWritable(ref: ObjectRef): void;
  get(ref: ObjectRef): CurrentObject | undefined;
  /** Checks an object, and throws a Fault that lists its problems. `assume` is used if the kind is unknown. */
  admit(value: Json, namespace: string, assume: Pick<KindInfo, 'plural' | 'namespaced'>): Admitted;
  save(admitted: Admitted, subresource?: string): Written;
  delete(ref: ObjectRef, options: { orphan: boolean; /** By `kubectl apply --prune`. */ prunes: boolean }): void;
}

export interface CurrentObject {
  /** As it was written: without defaults, status and the metadata that a server assigns. */
  body: Resource;
  uid: string;
  createdAt: number;
  ownership: FieldManager[];
  /** The resource version of its last write. */
  version: number;
  /** The newest resource version that a read can have shown. A change of status raises it above `version`. */
  shownVersion(): number;
  /** As a read shows it. */
  render(): Resource;
}

/** An object that has passed admission, and may be stored. */
export interface Admitted {
  key: ObjectKey;
  /** Without status and the metadata that a server assigns. */
  body: Resource;
  plural: string;
  /** The UID and the resource version that the client sent. */
  uid?: string;
  resourceVersion?: string;
  /** The client's copy had metadata that only a server assigns. */
  readFromServer: boolean;
  /** No CRD defines its kind yet. */
  kindGuessed: boolean;
  managers?: ManagerUpdate;
  /** The patch that produced the body. A default that the patch names was written on purpose, and is kept. */
  patch?: Json;
}

export interface Written {
  outcome: 'created' | 'updated' | 'unchanged' | 'deleted';
  key: ObjectKey;
  /** The reply: the object as a read shows it, or its subresource. */
  object: Resource;
}

export interface WriteResult extends Written {
  warnings: string[];
}

/** As in a SelfSubjectAccessReview. The verb, the group and the resource may each be `*`. */
export type ResourceAttributes = Record<'verb' | 'group' | 'resource' | 'subresource' | 'namespace', string>;

/** Answers `kubectl auth can-i` and `whoami` for one caller. */
export interface Authorizer {
  userInfo: JsonObject;
  /** undefined if the caller is allowed. */
  whyForbidden(attributes: ResourceAttributes): string | undefined;
  mayCall(method: string, path: string): boolean;
  resourceRules(namespace: string): JsonObject[];
}

/** All that the OpenAPI document of one API version is made of. */
export interface OpenApiSources {
  version: string;
  kinds: KindInfo[];
  /** The schema of a kind that the backend defines itself, without `apiVersion`, `kind` and `metadata`. */
  ownSchema?(kind: GroupKind): JsonObject | undefined;
  isReadOnly?(kind: GroupKind): boolean;
  crds: JsonObject[];
  /** `components.schemas` of other API servers. They supply descriptions, and the kinds that nothing here defines. */
  published: JsonObject[];
}
