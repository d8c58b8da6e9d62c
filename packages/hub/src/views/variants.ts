import { compareText, someOf, variantAnnotations } from '@flotilla/core';
import { rendersWith } from '@flotilla/scheduler';
import type { Reader, StoredObject } from '@flotilla/store';

const mostNames = 100;

/** Says which variant a read shows, and which differ from it. `shop/prod@eu-1` is that target's render for one cluster. */
export function variantAnnotationsOf(
  reader: Reader,
  { key, variants = [] }: StoredObject,
): Record<string, string> | undefined {
  const [shown] = variants;
  const others = variants.flatMap(({ name, body, rendered }) => {
    const renders = rendered ? rendersWith(reader, key, name) : [];
    if (renders.every(({ id }) => id === body)) return body === shown?.body ? [] : name;
    const differing = renders.filter(({ id }) => id !== shown?.body).flatMap(({ render }) => render.clusters ?? []);
    return differing.sort(compareText).map((cluster) => `${name}@${cluster}`);
  });
  if (!shown || others.length === 0) return undefined;
  return { [variantAnnotations.shown]: shown.name, [variantAnnotations.others]: someOf(others, mostNames) };
}
