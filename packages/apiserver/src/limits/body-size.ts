import { getHeapStatistics } from 'node:v8';
import { describeValue, Fault, invalid, limits } from '@flotilla/core';
import { identityOf, measure, type Measure } from './measure.ts';

export const tooDeep = `is nested more than ${limits.objectDepth} deep`;
export const tooLarge = `is larger than the limit of ${limits.objectBytes / 2 ** 20} MiB for one object`;

const mostNamed = limits.checkedItems;
const valuesPerName = 4;

const tooMuch = (message: string) => new Fault('RequestEntityTooLarge', `${message} Nothing was stored.`);

/** Estimates V8's heap use: the text and its strings, a pointer for each value, and a header for each collection. */
function heapFor({ bytes, collections, values }: Measure): number {
  return 2 * bytes + 16 * values + 64 * collections;
}

function requireRoom(measures: readonly Measure[]): void {
  const needed = measures.reduce((sum, one) => sum + heapFor(one), 0);
  if (needed > getHeapStatistics().heap_size_limit / 2)
    throw tooMuch("The request would take over half of the hub's memory. Split it, or raise --max-old-space-size.");
}

const newline = 0x0a;

/** The lines that are not empty. None is copied or decoded. */
export function* linesOf(bytes: Buffer): Generator<Buffer, undefined> {
  for (let start = 0; start < bytes.length; start++) {
    if (bytes[start] === newline) continue;
    const found = bytes.indexOf(newline, start);
    const end = found === -1 ? bytes.length : found;
    yield bytes.subarray(start, end);
    start = end;
  }
}

/** Splits a body with one object to a line. A body past a limit is refused before any line is parsed. */
export function checkedObjectLines(body: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  for (const line of linesOf(body)) {
    if (lines.push(line) > limits.applyObjects)
      throw tooMuch(`One apply takes at most ${limits.applyObjects.toLocaleString('en')} objects. Split it.`);
  }
  const measures = lines.map((line, index) => {
    const refusal = (message: string) => invalid(describeValue(identityOf(line)), [{ index, path: [], message }]);
    if (line.length > limits.objectBytes) throw refusal(tooLarge);
    const measured = measure(line);
    if (measured.depth > limits.objectDepth) throw refusal(tooDeep);
    return measured;
  });
  requireRoom(measures);
  return lines;
}

/** Refuses a document that is too large to parse. Only a list of names or a saved plan may be larger than one object. */
export function checkDocumentSize(body: Buffer, format: 'json' | 'yaml'): void {
  if (body.length <= limits.objectBytes) return;
  if (format === 'yaml') throw tooMuch(`YAML is taken up to ${limits.objectBytes / 2 ** 20} MiB. Send JSON.`);
  requireRoom([{ bytes: body.length, depth: 0, collections: 0, values: 0 }]);
  const { collections, values } = measure(body);
  if (collections > mostNamed + 2 || values > valuesPerName * (mostNamed + 2))
    throw tooMuch(`One request names at most ${mostNamed.toLocaleString('en')} objects. Split it.`);
}
