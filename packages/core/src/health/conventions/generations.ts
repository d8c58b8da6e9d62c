import { mapAt, type JsonObject } from '../../json/value.ts';
import { asGeneration } from '../health.ts';
import { wordsOf } from './words.ts';

const spellings =
  /^(last |latest )?(observed|reconciled|applied|synced|processed|handled|seen) generation$|^generation (observed|reconciled)$|^last generation$/;

/** The generation that a status is about. Undefined if the status does not say. */
export function observedGenerationOf(live: JsonObject): number | undefined {
  const generations = Object.entries(mapAt(live, 'status')).flatMap(([key, value]) =>
    spellings.test(wordsOf(key).join(' ')) ? (asGeneration(value) ?? []) : [],
  );
  return generations.length > 0 ? Math.max(...generations) : undefined;
}
