import { count, scrubSecretValues, type Resource } from '@flotilla/core';

const mostWarnings = 10;
const longestWarning = 1000;

/** `299 - "text"`, as in RFC 7234. A proxy may join several with commas. */
const warning = /\b299 \S+ "((?:[^"\\]|\\.)*)"/g;

/** Node reads a header as Latin-1, and an API server writes it as UTF-8. */
function textsIn(header: string): string[] {
  const decoded = Buffer.from(header, 'latin1').toString();
  return [...decoded.matchAll(warning)].map(([, quoted = '']) => quoted.replace(/\\(.)/g, '$1'));
}

/**
 * The texts of a member's `Warning` headers, deduplicated and limited in number and length.
 * @param versions Versions of the object. For a Secret, the values of each are masked.
 */
export function readWarnings(headers: readonly string[], versions: readonly Resource[]): string[] {
  const texts = headers
    .flatMap(textsIn)
    .map((text) => versions.reduce((rest, one) => scrubSecretValues(rest, one), text));
  const distinct = [...new Set(texts)].filter(Boolean);
  const shown = distinct
    .slice(0, mostWarnings)
    .map((text) => (text.length > longestWarning ? `${text.slice(0, longestWarning)}...` : text));
  const more = distinct.length - shown.length;
  return more > 0 ? [...shown, `and ${count(more, 'more warning')}`] : shown;
}
