import { expressionProblems } from '@flotilla/agent';
import { hubKinds, invalid, stringAt, type Json } from '@flotilla/core';
import { describeValue } from './admit.ts';

/**
 * Refuses an ApplyPolicy or a HealthRule with a bad jq or CEL expression. It comes before the transaction, which cannot wait for the
 * thread that they run in.
 */
export async function checkExpressions(values: readonly Json[]): Promise<void> {
  for (const [index, value] of values.entries()) {
    if (stringAt(value, 'apiVersion')?.split('/')[0] !== hubKinds.applyPolicy.group) continue;
    const problems = await expressionProblems(value);
    if (problems.length > 0)
      throw invalid(
        describeValue(value),
        problems.map((problem) => ({ ...problem, index })),
      );
  }
}
