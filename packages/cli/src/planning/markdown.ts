import type { Plan } from '@flotilla/core';
import { lines, summaryOf, tallyRows, type Line } from '@flotilla/core/presenting';
import { formatLine } from '../output/diff.ts';
import { planLines } from './lines.ts';

/** For a pull request comment. Text from users or clusters is either inside the code fence or escaped. */
export function planMarkdown(plan: Plan, warnings: readonly string[]): string {
  const details = [...planLines(plan), ...warnings.flatMap((warning) => lines('!', `warning: ${warning}`))];
  return ['### Flotilla plan', summaryOf(plan), markdownTable(tallyRows(plan)), fenced(details)]
    .filter(Boolean)
    .join('\n\n');
}

function markdownTable([heading, ...rows]: string[][]): string {
  if (!heading) return '';
  const escaped = (cell: string) => cell.replace(/[^a-z\d .-]/giu, (sign) => `&#${sign.codePointAt(0)};`);
  return [heading, heading.map(() => '---'), ...rows].map((row) => `| ${row.map(escaped).join(' | ')} |`).join('\n');
}

/** The fence is longer than any run of backticks within it. */
function fenced(details: readonly Line[]): string {
  const text = details.map(formatLine).join('\n').trimEnd();
  const longest = [...text.matchAll(/`+/g)].reduce((most, [run]) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return text && `${fence}diff\n${text}\n${fence}`;
}
