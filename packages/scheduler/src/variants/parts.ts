import { applicationOfVariant, compareText, type ObjectKey } from '@flotilla/core';
import { isOfVariant, unvaried, type Reader, type Work } from '@flotilla/store';
import { variantsOf, type TemplateVariant } from './variants.ts';

/** What is decided by itself: a template without variants, or one variant. */
export interface Part {
  variant: string | undefined;
  /** Undefined once it is deleted. */
  template: TemplateVariant | undefined;
  /** Its own Works, by cluster. */
  works: ReadonlyMap<string, Work>;
}

/**
 * The parts that a template has now, and then those that are deleted and still have a Work, a deletion or a snapshot.
 * @param works All the template's Works, by cluster.
 */
export function partsOf(reader: Reader, key: ObjectKey, works: ReadonlyMap<string, Work>): Part[] {
  const object = reader.get('objects', key);
  const present = new Map(
    (object ? variantsOf(reader, object) : []).map((one) => [one.variant?.name ?? unvaried, one]),
  );
  const names = new Set(present.keys());
  for (const { variants } of works.values()) {
    if (variants) for (const name of variants) names.add(name);
    else names.add(unvaried);
  }
  for (const { variant = unvaried } of [
    ...reader.find('deletions', 'template', key),
    ...reader.find('staged', 'template', key),
  ])
    names.add(variant);
  const deleted = [...names].slice(present.size).sort(compareText);
  return (names.size === 0 ? [unvaried] : [...present.keys(), ...deleted]).map((name) => {
    const variant = name || undefined;
    const own = names.size > 1 ? new Map([...works].filter(([, work]) => isOfVariant(work, variant))) : works;
    return { variant, template: present.get(name), works: own };
  });
}

/** The applications that have the part or, once it is deleted, that had it. */
export function applicationsOfPart(reader: Reader, key: ObjectKey, { variant, template, works }: Part): string[] {
  if (variant !== undefined) return [applicationOfVariant(variant)];
  if (template) return template.applications;
  const deletions = reader.find('deletions', 'template', key).filter((one) => one.variant === undefined);
  const tombstones = [...works.values()].flatMap(({ tombstone }) => tombstone ?? []);
  return [...new Set([...deletions, ...tombstones].flatMap(({ applications }) => applications))];
}
