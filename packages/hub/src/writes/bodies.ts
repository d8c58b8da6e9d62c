import { cached, stringifyJson, withSortedKeys, type ObjectKey, type Resource } from '@flotilla/core';
import type { Draft } from '@flotilla/store';
import { v4 as uuid } from 'uuid';

/** Bodies never change in place, so each is written out once. */
const texts = new WeakMap<Resource, string>();
const textOf = (body: Resource) => cached(texts, body, () => stringifyJson(withSortedKeys(body)));

/**
 * The bodies of variants, during one transaction. Equal bodies of a template share a row. An ID is random, so that it
 * confirms no guess at a Secret. The scheduler deletes the rows that nothing refers to.
 */
export class Bodies {
  readonly #idsByTemplate = new Map<ObjectKey, Map<string, string>>();

  constructor(private readonly draft: Draft) {}

  /** The ID of the stored body with this content, which is stored if it is new. */
  idOf(template: ObjectKey, body: Resource): string {
    const { draft } = this;
    const stored = () => new Map(draft.find('bodies', 'template', template).map((row) => [textOf(row.body), row.id]));
    const ids = cached(this.#idsByTemplate, template, stored);
    return cached(ids, textOf(body), () => draft.put('bodies', { id: uuid(), template, body }).id);
  }
}
