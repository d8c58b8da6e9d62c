import { compareText } from '@flotilla/core';
import { buildProgram } from '../../packages/cli/src/program.ts';
import { commandIndex, commandReference, exitCodeTable } from './command-reference.ts';
import { gaugeTable, roleTable } from './hub-tables.ts';
import { sourceTables } from './source-tables.ts';

/** What writes each section of a page, by the name in the section's opening comment. */
export type Sections = Record<string, () => string>;

/** By the page's path. */
export const generatedSections: Record<string, Sections> = {
  ...sourceTables,
  'docs/reference/api.md': { roles: roleTable },
  'docs/reference/hub.md': { gauges: gaugeTable },
  'docs/reference/commands.md': {
    index: () => commandIndex(buildProgram()),
    'exit-codes': exitCodeTable,
    commands: () => commandReference(buildProgram()),
  },
};

const section = /^(<!-- generated: (\S+) .*-->)$[^]*?^(<!-- end generated -->)$/gm;

/**
 * The page with new text between each `<!-- generated: NAME -->` and the next `<!-- end generated -->`.
 * Throws unless the page has exactly these sections.
 */
export function withSections(markdown: string, sections: Sections): string {
  const found = [...markdown.matchAll(section)].map(([, , name = '']) => name);
  const expected = Object.keys(sections);
  if (found.toSorted(compareText).join() !== expected.toSorted(compareText).join())
    throw new Error(`The page has the generated sections [${found.join(', ')}], and needs [${expected.join(', ')}].`);
  return markdown.replaceAll(section, (_, opening: string, name: string, closing: string) =>
    [opening, sections[name]?.(), closing].join('\n\n'),
  );
}
