import { formatPath, type FieldPath } from '../../field-path.ts';
import { isJsonObject, stringAt, type JsonObject } from '../../json/value.ts';
import { conditionsIn } from './conditions.ts';
import { nonCurrentField } from './fields.ts';
import { wordsOf } from './words.ts';

/** A map within a status, such as one parent of a route. */
export interface Part {
  /** Such as `parents[0] (edge)`. */
  label: string;
  value: JsonObject;
}

const maxDepth = 4;
const maxParts = 2000;

/** Fields that repeat what the user wrote, or describe earlier runs. */
const ignoredFields =
  /^(labels|annotations|selector)$|^(last|stored) (?!operation$)|\b(conditions|spec|config|template)$/;

/** Whether a controller wrote the entry for a parent that the spec has since dropped, and also has a current entry. */
function isStaleParentEntry(entry: JsonObject, siblings: readonly JsonObject[], generation: number): boolean {
  const isStale = (one: JsonObject) => conditionsIn(one.conditions, generation).some(({ stale }) => stale);
  const controller = stringAt(entry, 'controllerName');
  return (
    controller !== undefined &&
    isStale(entry) &&
    siblings.some((other) => other.controllerName === controller && !isStale(other))
  );
}

function labelOf(path: FieldPath, value: JsonObject): string {
  const name = [['name'], ['parentRef', 'name'], ['ancestorRef', 'name']]
    .map((at) => stringAt(value, ...at))
    .find(Boolean);
  return name ? `${formatPath(path)} (${name})` : formatPath(path);
}

/** The nested maps of a status that describe the present, outermost first. */
export function partsOf(status: JsonObject, generation: number): Part[] {
  const found: { path: FieldPath; value: JsonObject }[] = [{ path: [], value: status }];
  for (const { path, value: parent } of found) {
    if (path.length >= maxDepth || found.length > maxParts) continue;
    for (const [key, value] of Object.entries(parent)) {
      const name = typeof value === 'object' ? wordsOf(key).join(' ') : '';
      if (nonCurrentField.test(name) || ignoredFields.test(name)) continue;
      if (isJsonObject(value)) found.push({ path: [...path, key], value });
      const entries = Array.isArray(value) ? value.filter(isJsonObject).slice(0, maxParts) : [];
      for (const [index, entry] of entries.entries())
        if (!isStaleParentEntry(entry, entries, generation)) found.push({ path: [...path, key, index], value: entry });
    }
  }
  return found.slice(1).map(({ path, value }) => ({ label: labelOf(path, value), value }));
}
