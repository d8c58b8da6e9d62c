import { structuredPatch } from 'diff';
import type { FieldChange } from '../diff/diff.ts';
import type { Json } from '../json/value.ts';
import { formatYaml } from '../manifests/format.ts';

/** One line of a diff. The text has no line break, so a user's value cannot pose as a line of its own. */
export interface Line {
  /** Added, removed, changed, worth a look, a heading, or context. */
  sign: '+' | '-' | '~' | '!' | '#' | ' ';
  text: string;
}

/** Past this many edits, a text is shown whole, since finding the shortest diff takes too long. */
const maxEditLength = 2000;

export function lines(sign: Line['sign'], text: string, indent = 0): Line[] {
  return text.split('\n').map((line) => ({ sign, text: ' '.repeat(indent) + line }));
}

/** The fields' changes as YAML. A multi-line string shows only the lines near a change. */
export function diffLines(changes: readonly FieldChange[], indent = 0): Line[] {
  return changes.flatMap((change) => {
    const { field, before, after } = change;
    // Only a masked value reads the same on both sides.
    if (before === after)
      return [...lines('-', `${field}: *** (before)`, indent), ...lines('+', `${field}: *** (after)`, indent)];
    return (
      textLines(change, indent) ?? [...valueLines('-', field, before, indent), ...valueLines('+', field, after, indent)]
    );
  });
}

function valueLines(sign: Line['sign'], field: string, value: Json | undefined, indent: number): Line[] {
  if (value === undefined) return [];
  // Under a key, a value is written as it would be in a manifest.
  const yaml = field === '' ? formatYaml(value) : field + formatYaml({ key: value }).slice('key'.length);
  return lines(sign, yaml.trimEnd().replace(/(: )"\*\*\*"$/gm, '$1***'), indent);
}

function textLines({ field, before, after }: FieldChange, indent: number): Line[] | undefined {
  if (typeof before !== 'string' || typeof after !== 'string' || !before.includes('\n')) return undefined;
  const patch = structuredPatch('', '', before, after, '', '', { context: 2, maxEditLength });
  const hunks = patch?.hunks.flatMap((hunk) => [
    ...lines(' ', `@@ line ${hunk.newStart}`, indent + 2),
    ...hunk.lines.flatMap((line) =>
      lines(line[0] === '+' || line[0] === '-' ? line[0] : ' ', line.slice(1), indent + 2),
    ),
  ]);
  return hunks && [...lines(' ', `${field}:`, indent), ...hunks];
}
