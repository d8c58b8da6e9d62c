import { sameJson, withoutOrigin, withStringDataEncoded } from '@flotilla/core';
import type { Revision, StoredObject } from '@flotilla/store';
import type { Context } from '../context.ts';

/** The revision with what members should get of this template: a stored one if there is one, else a new one. */
export function revisionOf(context: Context, template: StoredObject, stored: readonly Revision[]): Revision {
  const manifest = withStringDataEncoded(withoutOrigin(template.body, template.exported));
  const same = stored.find((revision) => sameJson(revision.manifest, manifest));
  return same ?? { id: context.newId(), template: template.key, manifest };
}
