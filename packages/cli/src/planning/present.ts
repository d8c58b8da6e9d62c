import { count, Fault, judgePlan, someOf, type Plan, type PlanVerdict } from '@flotilla/core';
import { summaryOf, tallyRows } from '@flotilla/core/presenting';
import { exitCodes } from '../exit-codes.ts';
import { sayLines } from '../output/diff.ts';
import { complain, say, sayJson, shellWord, table } from '../output/print.ts';
import { warningsOf } from '../output/warnings.ts';
import { planLines } from './lines.ts';
import { planMarkdown } from './markdown.ts';

export interface PresentFlags {
  output?: 'json' | 'markdown';
  app?: string;
  out?: string;
  detailedExitcode?: boolean;
  maxUnreachable?: number;
}

function whyItFails({ failures, unreachable }: PlanVerdict, maxUnreachable = 0): string | undefined {
  const causes = [
    failures > 0 && `${count(failures, 'change')} would fail.`,
    unreachable.length > maxUnreachable &&
      `${someOf(unreachable)} could not be checked. To go on without, add --max-unreachable ${unreachable.length}, or --offline.`,
  ];
  return causes.filter(Boolean).join(' ') || undefined;
}

/** Prints a plan, saves it if it is sound, and sets the exit code. It throws if the plan fails. */
export async function presentPlan({ saved, ...plan }: Plan, flags: PresentFlags): Promise<void> {
  const verdict = judgePlan(plan);
  const failure = whyItFails(verdict, flags.maxUnreachable);
  const warnings = warningsOf(plan, flags.app);
  if (flags.output === 'json') sayJson({ ...verdict, ...plan });
  else if (flags.output === 'markdown') say(planMarkdown(plan, warnings));
  else {
    sayLines(planLines(plan));
    const rows = tallyRows(plan);
    say([...table(rows), ...(rows.length > 0 ? [''] : []), summaryOf(plan)].join('\n'));
  }
  for (const warning of warnings) complain(`warning: ${warning}`);

  if (failure) throw new Fault('Invalid', flags.out === undefined ? failure : `${failure} The plan was not saved.`);
  if (saved && flags.out !== undefined) {
    await (await import('../files/plan.ts')).writePlanFile(flags.out, saved);
    complain(`Saved. To carry it out: flotilla apply --plan ${shellWord(flags.out)}`);
  }
  if (flags.detailedExitcode && verdict.hasChanges) process.exitCode = exitCodes.changes.code;
}
