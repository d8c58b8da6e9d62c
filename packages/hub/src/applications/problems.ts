import { count, describeProblem, describeValue, Fault, type Json, type Problem } from '@flotilla/core';
import { Refusal } from '../access/caller.ts';

const mostProblems = 50;

/** Runs the step for each item, and throws all their faults as one, so that a user can fix them together. */
export function eachOrRefuse<Item, Result>(
  values: readonly Json[],
  items: readonly Item[],
  step: (item: Item, index: number) => Result,
): Result[] {
  const problems: Problem[] = [];
  const results: Result[] = [];
  for (const [index, item] of items.entries()) {
    try {
      results.push(step(item, index));
    } catch (error) {
      if (!(error instanceof Fault) || error instanceof Refusal) throw error;
      const own = error.problems.length > 0 ? error.problems : [{ path: [], message: error.message }];
      problems.push(...own.slice(0, mostProblems).map((problem) => ({ index, ...problem })));
      if (problems.length >= mostProblems) break;
    }
  }
  if (problems.length === 0) return results;
  const lines = problems.map(
    (problem) => `${describeValue(values[problem.index ?? 0] ?? null)}: ${describeProblem(problem)}`,
  );
  throw new Fault(
    'Invalid',
    `Nothing was stored, because of ${count(problems.length, 'problem')}:\n${lines.join('\n')}`,
    problems,
  );
}
