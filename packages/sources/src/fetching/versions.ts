import semver, { type SemVer } from 'semver';
import { SourceError } from '../source-error.ts';

/** One comparison of a range, such as `>=1.2`. */
interface Term {
  operator: string;
  /** The version, with zero for each number that is left out. */
  base: SemVer;
  /** How many numbers are given: 2 for `1.2` and for `1.2.x`. */
  given: number;
}

const number = String.raw`(\d+|[xX*])`;
const versionPattern = String.raw`v?${number}(?:\.${number})?(?:\.${number})?(-[\dA-Za-z.-]+)?(?:\+[\dA-Za-z.-]+)?`;
const termPattern = new RegExp(String.raw`^([=!<>~^]*)${versionPattern}$`);
const longestRange = 1000;

const numbersOf = ({ major, minor, patch }: SemVer) => [major, minor, patch];
const sharesNumbers = (version: SemVer, base: SemVer, count: number) =>
  numbersOf(version).every((value, index) => index >= count || value === numbersOf(base)[index]);

type Comparison = (version: SemVer, term: Term) => boolean;

const atLeast: Comparison = (version, { base }) => version.compare(base) >= 0;
const within: Comparison = (version, { base, given }) =>
  given === 3 ? version.compare(base) === 0 : sharesNumbers(version, base, given);
const atMost: Comparison = (version, term) => !atLeast(version, term) || within(version, term);
const equal: Comparison = (version, term) => atLeast(version, term) && within(version, term);
const tilde: Comparison = (version, term) => {
  const fixed = term.given === 3 && numbersOf(term.base).every((value) => value === 0) ? 0 : Math.min(term.given, 2);
  return atLeast(version, term) && sharesNumbers(version, term.base, fixed);
};
const caret: Comparison = (version, term) => {
  const significant = numbersOf(term.base).findIndex((value) => value > 0) + 1;
  return atLeast(version, term) && sharesNumbers(version, term.base, significant || term.given);
};

const comparisons: Record<string, Comparison> = {
  '': equal,
  '=': equal,
  '!=': (version, term) => !within(version, term),
  '>': (version, term) => !atMost(version, term),
  '<': (version, term) => !atLeast(version, term),
  '>=': atLeast,
  '=>': atLeast,
  '<=': atMost,
  '=<': atMost,
  '~': tilde,
  '~>': tilde,
  '^': caret,
};

function parseTerm(text: string): Term | undefined {
  const [, operator, major, minor, patch, prerelease = ''] = termPattern.exec(text) ?? [];
  if (operator === undefined || !Object.hasOwn(comparisons, operator)) return undefined;
  const given = [major, minor, patch, undefined].findIndex((part) => Number.isNaN(Number(part)));
  const numbers = [major, minor, patch].map((part, index) => (index < given ? part : 0));
  const base = semver.parse(`${numbers.join('.')}${prerelease}`, { loose: true });
  return base ? { operator, base, given } : undefined;
}

/** As in Helm, `v1.2` is 1.2.0. */
const parseVersion = (text: string) => (/^v?[\d.]+($|[-+])/.test(text) ? parseTerm(text)?.base : undefined);

/** The alternatives of a range, each a list of terms that must all hold. */
function parseRange(range: string): Term[][] | undefined {
  if (range.length > longestRange) return undefined;
  const alternatives = range.split('||').map((alternative) =>
    alternative
      .replace(/([^\s,]+)\s+-\s+/g, '>=$1 <=')
      .replace(/([=<>~^])\s+/g, '$1')
      .trim()
      .split(/\s*,\s*|\s+/)
      .map(parseTerm),
  );
  return alternatives.every((terms) => terms.every((term) => term !== undefined)) ? alternatives : undefined;
}

function testFor(range: string): (version: SemVer) => boolean {
  const alternatives = parseRange(range);
  if (!alternatives) {
    throw new SourceError('InvalidReference', `${JSON.stringify(range)} is not a version or a range, such as 1.4.x.`);
  }
  const isPrerelease = (version: SemVer) => version.prerelease.length > 0;
  return (version) =>
    alternatives.some(
      (terms) =>
        (!isPrerelease(version) || terms.some(({ base }) => isPrerelease(base))) &&
        terms.every((term) => comparisons[term.operator]?.(version, term)),
    );
}

/**
 * Whether a version is in a range, by Helm's rules. Unlike npm's, they have commas and `!=`, and one prerelease
 * in a range, as in `>=1.0.0-0`, admits the prereleases of every version. Throws if the range is not valid.
 */
export function satisfies(version: string, range: string): boolean {
  const [test, parsed] = [testFor(range), parseVersion(version)];
  return parsed !== undefined && test(parsed);
}

/** The version that is spelled as `range` is, else the highest one in the range. Of equals, the first. */
export function bestVersion(versions: readonly string[], range: string): string | undefined {
  if (versions.includes(range)) return range;
  const test = testFor(range);
  const fitting = versions.flatMap((text) => {
    const version = parseVersion(text);
    return version && test(version) ? [{ text, version }] : [];
  });
  return fitting.sort((left, right) => right.version.compare(left.version))[0]?.text;
}

/** Whether a ref has an operator or a wildcard. `v1.4` has neither, so a missing tag of that name stays missing. */
export function isRange(ref: string): boolean {
  return /[=<>~^*|\s]|^v?[\d.]+\.[xX]/.test(ref) && parseRange(ref) !== undefined;
}

/** Whether a range may choose this tag. A tag such as `20240101` or `v2` is not taken for a version. */
export const isVersionTag = (tag: string) => /^v?\d+\.\d+\.\d+($|[-+])/.test(tag);
