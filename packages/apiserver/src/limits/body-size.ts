import { getHeapStatistics } from 'node:v8';
import { Fault, invalid, limits } from '@flotilla/core';
import { describeValue, tooDeep, tooLarge } from '../../../hub/src/writes/admit.ts';
import { linesOf } from './lines.ts';
import { headingOf, measure, type Measure } from './measure.ts';

const mostNamed = limits.checkedItems;
const valuesPerName = 4;

const tooMuch = (message: string) => new Fault('RequestEntityTooLarge', `${message} Nothing was stored.`);

/** As V8 takes it: the text and its strings, a pointer for each value, and a header for each collection. */
function heapFor({ bytes, collections, values }: Measure): number {
  return 2 * bytes + 16 * values + 64 * collections;
}

function requireRoom(measures: readonly Measure[]): void {
  const needed = measures.reduce((sum, one) => sum + heapFor(one), 0);
  if (needed > getHeapStatistics().heap_size_limit / 2)
    throw tooMuch("The request would take over half of the hub's memory. Split it, or raise --max-old-space-size.");
}

/** The lines of an apply, one object to each. What is past a limit is refused before any of them is parsed. */
export function screenObjectLines(body: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  for (const line of linesOf(body)) {
    if (lines.push(line) > limits.applyObjects)
      throw tooMuch(`One apply takes at most ${limits.applyObjects.toLocaleString('en')} objects. Split it.`);
  }
  const measures = lines.map((line, index) => {
    const refusal = (message: string) => invalid(describeValue(headingOf(line)), [{ index, path: [], message }]);
    if (line.length > limits.objectBytes) throw refusal(tooLarge);
    const measured = measure(line);
    if (measured.depth > limits.objectDepth) throw refusal(tooDeep);
    return measured;
  });
  requireRoom(measures);
  return lines;
}

/** Only a list of names or a saved plan is larger than one object, and both are plain JSON. */
export function screenDocument(body: Buffer, format: 'json' | 'yaml'): void {
  if (body.length <= limits.objectBytes) return;
  if (format === 'yaml') throw tooMuch(`YAML is taken up to ${limits.objectBytes / 2 ** 20} MiB. Send JSON.`);
  requireRoom([{ bytes: body.length, depth: 0, collections: 0, values: 0 }]);
  const { collections, values } = measure(body);
  if (collections > mostNamed + 2 || values > valuesPerName * (mostNamed + 2))
    throw tooMuch(`One request names at most ${mostNamed.toLocaleString('en')} objects. Split it.`);
}
