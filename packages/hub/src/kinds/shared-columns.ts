import { created, describeRef, listAt, named, someOf, stringAt } from '@flotilla/core';
import type { Columns, Json, Resource } from '@flotilla/core';

/** Such as `Deployment/shop/web`, from anything with a `namespace` and a `name`. */
export function refText(kind: string | undefined, object: Json): string {
  const [namespace = '', name = ''] = [stringAt(object, 'namespace'), stringAt(object, 'name')];
  return describeRef({ group: '', kind: kind ?? '', namespace, name });
}

/** Such as `Deployment/web,Service`. */
function selected({ spec }: Resource): string {
  const selectors = listAt(spec, 'resourceSelectors').map((selector) =>
    [stringAt(selector, 'kind'), stringAt(selector, 'name')].filter(Boolean).join('/'),
  );
  return someOf([...new Set(selectors)]) || 'everything';
}

export const policyColumns = (own: Columns): Columns => ({ ...named, SELECTS: selected, ...own, ...created });
