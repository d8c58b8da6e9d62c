type Collection = Record<string, unknown> | unknown[];

/** A value within an example. Its scalars, or its one scalar, have the numbers from `first` up to, but not including, `end`. */
interface Part {
  value: unknown;
  first: number;
  end: number;
  /** Its key in the collection that holds it. */
  key: string | number;
  /** Absent for a scalar. */
  parts?: Part[];
  /** The text of a string or a number. Any other scalar is part of the shape. */
  text?: string;
}

/** The lengths and numbers in a difference take one character each. Those below 256 keep it a string of single bytes. */
const largest = 0xffff;
const longestPrefix = 254;
const repeats = 255;

/** Only a text this long, such as a UUID, is worth looking for among the earlier ones. */
const repeatedLength = 16;

/** About what an example costs in bytes. It is replaced once the differences from it have wasted as many. */
const exampleBytes = 8192;
const mostExamples = 8;
const mostDepth = 64;

const isCollection = (value: unknown): value is Collection => typeof value === 'object' && value !== null;

function textOf(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  return (typeof value === 'number' && !Object.is(value, -0)) || typeof value === 'bigint' ? `${value}` : undefined;
}

function partOf(value: unknown, key: Part['key'], first: number, depth: number): Part {
  if (!isCollection(value) || depth > mostDepth)
    return { value, first, end: first + 1, key, parts: undefined, text: textOf(value) };
  let end = first;
  const parts = Object.entries(value).map(([name, child], index) => {
    const part = partOf(child, Array.isArray(value) ? index : name, end, depth + 1);
    ({ end } = part);
    return part;
  });
  return { value, first, end, key, parts, text: undefined };
}

/**
 * Writes how a value differs from an example. Each scalar that differs gets three characters and the rest of its text:
 * its number, the length of the prefix that it shares with the example's, and the length of that rest.
 * A text that came before gets `repeats` and its position instead.
 */
class Writer {
  readonly pieces: string[] = [];

  constructor(private readonly texts: string[]) {}

  /** False if the value has another shape: other keys, another order of keys or other types. */
  add(example: Part, value: unknown): boolean {
    if (Object.is(example.value, value)) return true;
    const { parts } = example;
    if (!parts) return typeof value === typeof example.value && this.#addScalar(example, textOf(value));
    if (!isCollection(value)) return false;
    if (Array.isArray(value)) {
      const isAlike = Array.isArray(example.value) && value.length === parts.length;
      return isAlike && parts.every((part, index) => this.add(part, value[index]));
    }
    let index = 0;
    for (const key in value) {
      const part = parts[index++];
      if (part?.key !== key || !this.add(part, value[key])) return false;
    }
    return index === parts.length && !Array.isArray(example.value);
  }

  #addScalar({ first, text: known }: Part, text: string | undefined): boolean {
    if (known === undefined || text === undefined || Math.max(first, text.length) >= largest) return false;
    const earlier = text.length >= repeatedLength || text === this.texts[0] ? this.texts.indexOf(text) : -1;
    this.texts.push(text);
    let shared = 0;
    const most = earlier < 0 ? Math.min(text.length, known.length, longestPrefix) : 0;
    while (shared < most && text.charCodeAt(shared) === known.charCodeAt(shared)) shared++;
    if (earlier >= 0) this.pieces.push(String.fromCharCode(first, repeats, earlier));
    else this.pieces.push(String.fromCharCode(first, shared, text.length - shared), text.slice(shared));
    return true;
  }
}

/** Reads what a `Writer` wrote. */
class Builder {
  #at = 0;

  constructor(
    private readonly difference: string,
    private readonly texts: string[],
  ) {}

  /** The next scalar that differs must be within this part. Whatever does not differ is shared with the example. */
  build({ value, parts, end, text = '' }: Part): unknown {
    if (!parts) {
      const next = this.#nextText(text);
      return typeof value === 'string' ? next : typeof value === 'number' ? Number(next) : BigInt(next);
    }
    // A spread copies even a key named `__proto__` as an own key, which an assignment then finds.
    const copy = (Array.isArray(value) ? [...value] : { ...(value as object) }) as Record<string, unknown>;
    let next = this.#next();
    for (const part of parts) {
      if (next >= end) break;
      if (next >= part.end) continue;
      copy[part.key] = this.build(part);
      next = this.#next();
    }
    return copy;
  }

  #next(): number {
    return this.#at < this.difference.length ? this.difference.charCodeAt(this.#at) : Infinity;
  }

  #nextText(known: string): string {
    const { difference, texts } = this;
    const shared = difference.charCodeAt(this.#at + 1);
    const length = difference.charCodeAt(this.#at + 2);
    const start = this.#at + 3;
    this.#at = shared === repeats ? start : start + length;
    const text =
      shared === repeats ? (texts[length] ?? '') : known.slice(0, shared) + difference.slice(start, this.#at);
    texts.push(text);
    return text;
  }
}

/** A row as its difference from an example, which is garbage once no packed row refers to it. */
export class Packed<Row> {
  constructor(
    private readonly example: Part,
    private readonly difference: string,
    private readonly name: string,
  ) {}

  /** Builds a new object at each call. */
  unpack(): Row {
    return new Builder(this.difference, [this.name]).build(this.example) as Row;
  }
}

/** Packs rows of plain data that resemble each other. It knows no field, and keeps the order of keys. */
export class Packer<Row extends object> {
  /** One for each shape, the latest first. */
  readonly #examples: { root: Part; shortest: number; wasted: number }[] = [];

  /**
   * A row of a new shape is returned as it is, and becomes an example.
   * @param name A text of the row that the caller keeps anyway, and that is therefore not copied.
   */
  pack(row: Row, name: string): Packed<Row> | Row {
    for (const example of this.#examples) {
      const writer = new Writer([name]);
      if (!writer.add(example.root, row)) continue;
      const difference = writer.pieces.join('');
      example.shortest = Math.min(example.shortest, difference.length);
      example.wasted += difference.length - example.shortest;
      if (example.wasted > exampleBytes) this.#examples.splice(this.#examples.indexOf(example), 1);
      return new Packed(example.root, difference, name);
    }
    this.#examples.unshift({ root: partOf(row, '', 0, 0), shortest: Infinity, wasted: 0 });
    this.#examples.splice(mostExamples);
    return row;
  }
}
