export type Scalar = null | boolean | number | bigint | string;

const spellings = (words: string, value: Scalar) => words.split(' ').map((word) => [word, value] as const);

const keywords = new Map<string, Scalar>([
  ['', null],
  ...spellings('~ null Null NULL', null),
  ...spellings('y Y yes Yes YES on On ON true True TRUE', true),
  ...spellings('n N no No NO off Off OFF false False FALSE', false),
  ...spellings('.inf .Inf .INF +.inf +.Inf +.INF', Infinity),
  ...spellings('-.inf -.Inf -.INF', -Infinity),
  ...spellings('.nan .NaN .NAN', NaN),
]);

/** How kubectl reads a scalar with no quotes and no tag: YAML 1.1 without its dates and base-60 numbers. */
export function readPlainScalar(text: string): Scalar {
  const keyword = keywords.get(text);
  if (keyword !== undefined) return keyword;
  if (!/^[-+.\d]/.test(text)) return text;
  // After a leading dot, an underscore counts only between two digits.
  if (text.startsWith('.') && /\D_|_(?!\d)/.test(text)) return text;
  const digits = text.replaceAll('_', '');
  return readPrefixedInteger(digits) ?? readDecimal(digits) ?? text;
}

/** Hexadecimal, binary and octal, where a bare leading zero is enough for octal. All must fit 64 bits. */
function readPrefixedInteger(text: string): Scalar | undefined {
  // kubectl also takes a sign after `0b`.
  const signFirst = text.replace(/^0b(?<sign>[-+])/, '$<sign>0b');
  const [, sign, digits] = /^([-+]?)0(x[\da-f]+|b[01]+|o?[0-7]+)$/i.exec(signFirst) ?? [];
  if (digits === undefined) return undefined;
  const size = BigInt(/^\d/.test(digits) ? `0o${digits}` : `0${digits}`);
  const integer = sign === '-' ? -size : size;
  const fits = integer >= -(2n ** 63n) && integer < (sign ? 2n ** 63n : 2n ** 64n);
  return fits ? narrow(integer) : undefined;
}

function readDecimal(text: string): Scalar | undefined {
  if (!/^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i.test(text) || !Number.isFinite(Number(text))) return undefined;
  // As in `parseJson`, a float that JSON writes in digits alone, such as 1e18, is an integer.
  const spelling = /[.e]/i.test(text) ? String(Number(text)) : text;
  return /[.e]/.test(spelling) ? Number(spelling) : narrow(BigInt(spelling));
}

function narrow(integer: bigint): number | bigint {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

/** JSON keys are text, so kubectl prints a key of another type: `on` as "true", `1.10` as "1.1", `1e6` as "1e+06". */
export function spellKey(key: Exclude<Scalar, null>, written: string): string {
  if (typeof key === 'string' || typeof key === 'boolean' || !/^[^x]*[.e]/i.test(written)) return String(key);
  const single = Math.fround(Number(key));
  let precision = 1;
  while (precision < 9 && Math.fround(Number(single.toPrecision(precision))) !== single) precision++;
  const shortest = Number(single.toPrecision(precision));
  const size = Math.abs(shortest);
  if (size === 0 || (size >= 1e-4 && size < 1e6)) return String(shortest);
  return shortest.toExponential().replace(/(?<=e[-+])\d$/, '0$&');
}
