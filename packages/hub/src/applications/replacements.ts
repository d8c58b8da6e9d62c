import { grouped, isKind, keyOf, kindKey, refOf, sameJson, type ObjectKey } from '@flotilla/core';
import { isTemplate } from '@flotilla/scheduler';
import type { Change, Reader, StoredObject } from '@flotilla/store';
import type { Admitted } from '@flotilla/apiserver';
import { closestTo, namesIn, resembles, switchedNames, withoutHash } from './similarity.ts';

/** What a write covers, from which the hub tells what it replaces. */
export interface WriteScope {
  app?: string;
  /** The objects that the write names. */
  named: { has(key: ObjectKey): boolean };
  /** Override policies as submitted, where a redacted transaction has written the stored version instead. */
  untried?: readonly Admitted[];
}

const kindOf = ({ body }: StoredObject) => kindKey(refOf(body));

/** The same for two objects whose names differ in a generator's hash alone. */
const unhashedKeyOf = ({ body }: StoredObject) => keyOf({ ...refOf(body), name: withoutHash(body.metadata.name) });

/** Tells which templates take the place of which in one write. */
export class Replacements {
  readonly #createdByKind: Map<string, StoredObject[]>;
  readonly #createdByUnhashedKey: Map<string, StoredObject[]>;
  readonly #relabelled = new Set<ObjectKey>();
  readonly #switches: { namespace: string; from: string; to: string }[] = [];
  #isWholeApplication: boolean | undefined;

  /** @param after The state with the changes. */
  constructor(
    private readonly before: Reader,
    private readonly after: Reader,
    changes: readonly Pick<Change<'objects'>, 'key' | 'before' | 'after'>[],
    private readonly scope: WriteScope,
  ) {
    const created: StoredObject[] = [];
    for (const { key, before: was, after: is } of changes) {
      if (!is || !isTemplate(is)) continue;
      if (!was) created.push(is);
      if (!was || was.body === is.body) continue;
      if (!sameJson(was.body.metadata.labels, is.body.metadata.labels)) this.#relabelled.add(key);
      const namespace = is.body.metadata.namespace ?? '';
      this.#switches.push(...switchedNames(was.body, is.body).map((names) => ({ namespace, ...names })));
    }
    this.#createdByKind = grouped(created, kindOf);
    this.#createdByUnhashedKey = grouped(created, unhashedKeyOf);
  }

  /** False if nothing can have a successor. */
  get isPossible(): boolean {
    return this.#createdByKind.size + this.#relabelled.size + this.#switches.length > 0;
  }

  /** Whether the write deletes this template, or takes it out of its application. */
  removes(old: StoredObject): boolean {
    const { app } = this.scope;
    const now = this.after.get('objects', old.key);
    return !now || (app !== undefined && old.applications.includes(app) && !now.applications.includes(app));
  }

  /** The templates that replace this one: itself with other labels, or others of its kind. */
  successorsOf(old: StoredObject): StoredObject[] {
    const now = this.after.get('objects', old.key);
    if (this.scope.named.has(old.key)) return now && this.#relabelled.has(old.key) ? [now] : [];
    const { app } = this.scope;
    const { name, namespace } = old.body.metadata;
    const isOwn = app === undefined || old.applications.includes(app);
    const rehashed = isOwn && this.#createdByUnhashedKey.get(unhashedKeyOf(old));
    if (rehashed) return rehashed;
    const referred = this.#referredInPlaceOf(old);
    if (referred.length > 0) return referred;
    const created = isOwn && this.#createdByKind.get(kindOf(old));
    if (!created || !(this.removes(old) || this.#coversWholeApplication())) return [];
    const moved = created.filter(({ body }) => body.metadata.name === name);
    const beside = created.filter(({ body }) => body.metadata.namespace === namespace);
    return moved.length > 0 ? moved : closestTo(old.body, beside);
  }

  /** The templates that references have switched to from `old`. Empty if something still refers to `old`. */
  #referredInPlaceOf(old: StoredObject): StoredObject[] {
    const ref = refOf(old.body);
    const referred = this.#switches
      .filter(({ namespace, from }) => from === ref.name && (ref.namespace === '' || ref.namespace === namespace))
      .flatMap(({ to }) => this.after.get('objects', keyOf({ ...ref, name: to })) ?? []);
    if (referred.length === 0 || this.removes(old)) return referred;
    // A cluster-scoped object, such as a PriorityClass, is there for every namespace.
    if (ref.namespace === '') return [];
    const isInUse = this.after
      .find('objects', 'namespace', ref.namespace)
      .filter((other) => isTemplate(other) && !isKind(refOf(other.body), ref))
      .some(({ body }) => [...namesIn(body).values()].includes(ref.name));
    return isInUse ? [] : referred;
  }

  /**
   * Whether an apply without --prune still holds the whole application: it names some of the application's objects, and
   * brings a similar template for each that it leaves out. An apply that only adds a file does not.
   */
  #coversWholeApplication(): boolean {
    const { app, named } = this.scope;
    if (app === undefined || this.#isWholeApplication !== undefined) return this.#isWholeApplication ?? false;
    const had = this.before.find('objects', 'application', app);
    const hasLookalike = (old: StoredObject) =>
      this.#createdByKind.get(kindOf(old))?.some(({ body }) => resembles(old.body, body)) ?? false;
    this.#isWholeApplication =
      had.some(({ key }) => named.has(key)) &&
      had.filter(isTemplate).every((old) => named.has(old.key) || hasLookalike(old));
    return this.#isWholeApplication;
  }
}
