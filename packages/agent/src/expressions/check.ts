import { listAt, stringAt, type Json, type Problem } from '@flotilla/core';
import { isIdentity } from '../fields/ignorable.ts';
import { celText, celVerdict, ExpressionError, givesNoText, jqPaths, tooSlow } from './expressions.ts';

const sampleObject = {
  apiVersion: 'v1',
  kind: 'Specimen',
  metadata: { name: 'a', namespace: 'a' },
  spec: {},
  status: {},
  data: {},
};

async function jqProblem(expression: string): Promise<string | undefined> {
  const paths = await jqPaths(expression, sampleObject);
  return paths.some(isIdentity) ? "must not cover an object's apiVersion, kind, name or namespace" : undefined;
}

async function celProblem(expression: string, field: unknown): Promise<string | undefined> {
  const verdict = await (field === 'message' ? celText : celVerdict)(expression, sampleObject);
  if (typeof verdict !== 'object') return undefined;
  if (verdict.undecided === givesNoText) return 'must give text, as status.message does';
  if (verdict.undecided.startsWith('unbound function')) return `is not a valid expression: ${verdict.undecided}`;
  return verdict.undecided.startsWith('unresolved attribute')
    ? 'reads an unknown variable; start from status, spec, metadata, data or self'
    : undefined;
}

function asProblem(error: unknown): string {
  if (error instanceof ExpressionError) return `is not a valid expression: ${error.reason}`;
  throw error;
}

/** Validates the expressions of an ApplyPolicy or a HealthRule by running them on a sample object. */
export async function expressionProblems(policy: Json): Promise<Problem[]> {
  const jqFields = listAt(policy, 'spec', 'ignoreDifferences').flatMap((_, rule) => {
    const list = ['spec', 'ignoreDifferences', rule, 'jqPathExpressions'];
    return listAt(policy, ...list).map((_item, index) => [...list, index]);
  });
  const problems: Problem[] = [];
  for (const path of [...jqFields, ['spec', 'healthyWhen'], ['spec', 'failedWhen'], ['spec', 'message']]) {
    const expression = stringAt(policy, ...path);
    if (!expression) continue;
    const check = jqFields.includes(path) ? jqProblem(expression) : celProblem(expression, path.at(-1));
    const message = await check.catch(asProblem);
    if (message) problems.push({ path, message });
    // Each further slow expression would block the worker thread for another second.
    if (message?.endsWith(tooSlow)) break;
  }
  return problems;
}
