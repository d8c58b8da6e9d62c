/** The size that a JSON text would have once parsed. It is meaningless for text that is not JSON. */
export interface Measure {
  bytes: number;
  depth: number;
  /** Maps and lists. */
  collections: number;
  /** An estimate: the number of commas. */
  values: number;
}

const [quote, comma, backslash] = [0x22, 0x2c, 0x5c];
const [openList, closeList, openMap, closeMap] = [0x5b, 0x5d, 0x7b, 0x7d];

/**
 * Measures JSON without parsing it, since parsed JSON can take twenty times the size of its text.
 * @param onString Called for each key and each string value, with its nesting depth.
 */
export function measure(json: Uint8Array, onString?: (start: number, end: number, depth: number) => void): Measure {
  let [depth, deepest, collections, values] = [0, 0, 0, 0];
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === comma) values++;
    else if (byte === closeList || byte === closeMap) depth--;
    else if (byte === openList || byte === openMap) {
      collections++;
      deepest = Math.max(deepest, ++depth);
    } else if (byte === quote) {
      const start = ++at;
      while (at < json.length && json[at] !== quote) at += json[at] === backslash ? 2 : 1;
      onString?.(start, at, depth);
    }
  }
  return { bytes: json.length, depth: deepest, collections, values };
}

const mostStrings = 100;
const longestName = 400;

/** The kind, namespace and name of an object that is too large to parse, as far as they can be made out. */
export function identityOf(json: Buffer): { kind?: string; metadata: { namespace?: string; name?: string } } {
  const outer: string[] = [];
  const inner: string[] = [];
  measure(json, (start, end, depth) => {
    const strings = depth === 1 ? outer : depth === 2 && outer.at(-1) === 'metadata' ? inner : undefined;
    if (strings && strings.length < mostStrings)
      strings.push(json.toString('utf8', start, Math.min(end, start + longestName)));
  });
  const after = (strings: string[], key: string) =>
    strings.includes(key) ? strings[strings.indexOf(key) + 1] : undefined;
  return { kind: after(outer, 'kind'), metadata: { namespace: after(inner, 'namespace'), name: after(inner, 'name') } };
}
