import { expressionProblems } from '@flotilla/agent';
import { hubKinds, invalid, stringAt, type Json } from '@flotilla/core';
import { describeValue } from './admit.ts';

/**
 * Refuses an ApplyPolicy with a bad jq or CEL expression. It comes before the transaction, which cannot wait for the
 * thread that they run in.
 * @param group That of the URL, for a patch, which need not say its own.
 */
export async function checkExpressions(values: readonly Json[], group?: string): Promise<void> {
  for (const [index, value] of values.entries()) {
    if ((group ?? stringAt(value, 'apiVersion')?.split('/')[0]) !== hubKinds.applyPolicy.group) continue;
    const problems = await expressionProblems(value);
    if (problems.length > 0)
      throw invalid(
        describeValue(value),
        problems.map((problem) => ({ ...problem, index })),
      );
  }
}
