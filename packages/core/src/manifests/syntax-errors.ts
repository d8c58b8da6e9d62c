import type { YAMLException } from 'js-yaml';
import { limits } from '../limits.ts';
import { countLineBreaks, type Document } from './documents.ts';
import { ReadError } from './errors.ts';

const tabAdvice = 'a tab is used for indentation; indent with spaces';

/** Some of js-yaml's reasons quote the file, so a reason is never shown. It only selects one of these texts. */
const adviceByReason: [RegExp, string][] = [
  [/^tab char/, tabAdvice],
  [/^null byte/, 'the file holds a zero byte, so it is binary or UTF-16 with no byte-order mark; save it as UTF-8'],
  [/non-printable|valid JSON character/, 'there is a control character; remove it, or escape it in double quotes'],
  [/^nesting/, `this is nested more than ${limits.objectDepth} deep; flatten it`],
  [/^unexpected end .* quoted/, 'a quote opens here and never closes; add the closing quote'],
  [/^unexpected end .* flow/, 'a bracket or brace opens here and never closes; add the closing one'],
  [/^missed comma/, 'a comma or a closing bracket is missing on this line or before it; add it'],
  [/^expected the node content/, 'there is a comma with no value before it; remove it'],
  [/escape sequence|hexadecimal/, 'a backslash in double quotes starts no known escape; double it or remove it'],
  [/^unidentified alias|alias node/, 'an alias names no earlier anchor in its document; quote text that starts with *'],
  [/\btag\b/, 'a tag is malformed; quote text that starts with !'],
  [
    /^bad indentation/,
    'this entry does not fit here; check its indentation, and quote text with ": " or a leading symbol',
  ],
  [/^can not read/, 'a key has no colon on this line or the one before; write it as "key: value"'],
  [/^end of the stream/, 'this does not continue the lines above; check its indentation, or put --- before it'],
];

/** js-yaml reports these mistakes late: on the next line or, if they open the document, further down. */
const adviceByLine: [RegExp, string][] = [
  [/^ *\t\s*\S/, tabAdvice],
  [/^```/, 'this is a Markdown code fence; remove it'],
  [/^\s*\/[/*]/, 'JSON has no comments, and those of YAML start with #; remove this one'],
  [/^ *\u00A0|[:-]\u00A0/, 'there is a non-breaking space; replace it with an ordinary one'],
];

/** `openLine` is where the innermost unfinished node starts. */
export function explainSyntaxError({ reason, mark }: YAMLException, document: Document, openLine: number): ReadError {
  const advice =
    adviceFor(reason, adviceByReason) ?? 'this is not valid YAML or JSON; check the indentation and quotes';
  if (reason.startsWith('unexpected end')) return new ReadError(openLine, advice);

  const lines = document.text.split('\n', mark.line + 1);
  const suspects = /^(bad indentation|can not read|end of the stream)/.test(reason)
    ? [mark.line, mark.line - 1, 0]
    : [];
  for (const index of suspects) {
    const cause = adviceFor(lines[index] ?? '', adviceByLine);
    if (cause) return new ReadError(document.firstLine + index, cause);
  }
  // js-yaml reports a zero byte before it has counted any lines.
  return new ReadError(document.firstLine + countLineBreaks(mark.buffer.slice(0, mark.position)), advice);
}

function adviceFor(text: string, table: [RegExp, string][]): string | undefined {
  return table.find(([pattern]) => pattern.test(text))?.[1];
}
