import { expressionProblems } from '@flotilla/agent';
import { describeValue, invalid, splitApiVersion, stringAt, type Json } from '@flotilla/core';
import { descriptorOf } from '../kinds/index.ts';

/** Refuses an object with a bad jq or CEL expression. Call it before the transaction, which cannot wait for their thread. */
export async function checkExpressions(values: readonly Json[]): Promise<void> {
  for (const [index, value] of values.entries()) {
    const { group } = splitApiVersion(stringAt(value, 'apiVersion') ?? '');
    if (!descriptorOf({ group, kind: stringAt(value, 'kind') ?? '' })?.hasExpressions) continue;
    const problems = (await expressionProblems(value)).map((problem) => ({ ...problem, index }));
    if (problems.length > 0) throw invalid(describeValue(value), problems);
  }
}
