import type { z } from 'zod';
import { Fault, type Problem } from '../fault.ts';
import { formatPath, type FieldPath } from '../field-path.ts';
import { limits } from '../limits.ts';

const maxProblems = 100;

const typeNames: Record<string, string> = {
  string: 'a string',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  const absent = issue.input === undefined || issue.input === null;
  if (issue.code === 'invalid_value') return `${absent ? 'is required, and ' : ''}must be ${issue.values.join(' or ')}`;
  if (issue.code === 'invalid_key') return `the key ${issue.issues[0]?.message ?? 'is not valid'}`;
  if (issue.code !== 'invalid_type') return undefined;
  if (absent) return 'is required';
  const needsQuotes = issue.expected === 'string' && typeof issue.input !== 'object';
  const expected = `must be ${typeNames[issue.expected] ?? issue.expected}`;
  return needsQuotes ? `${expected}, but reads as a ${typeof issue.input}; put it in quotes` : expected;
}

function toProblems(error: z.ZodError | undefined): Problem[] {
  return (error?.issues ?? []).slice(0, maxProblems).flatMap((issue): Problem[] => {
    const path = issue.path.filter((step) => typeof step !== 'symbol');
    if (issue.code !== 'unrecognized_keys') return [{ path, message: issue.message }];
    return issue.keys.slice(0, maxProblems).map((key) => ({
      path: [...path, key],
      message: 'unknown field; check its spelling and indentation',
    }));
  });
}

export function problemsWith(schema: z.ZodType, value: unknown): Problem[] {
  return toProblems(schema.safeParse(value, { error: explain }).error);
}

export function describeProblem({ path, message }: Problem): string {
  return path.length === 0 ? message : `${formatPath(path)}: ${message}`;
}

/** The fault for `subject`, such as `Deployment/shop/web`, having these problems. */
export function invalid(subject: string, problems: readonly Problem[]): Fault {
  return new Fault('Invalid', `${subject} is invalid: ${problems.map(describeProblem).join('; ')}`, problems);
}

export function invalidField(subject: string, path: FieldPath, message: string): Fault {
  return invalid(subject, [{ path, message }]);
}

/** Refuses a value with more list items than a schema can check in bounded memory. */
export function requireCheckable(value: unknown, subject: string): void {
  let items = 0;
  for (const pending = [value]; pending.length > 0;) {
    const next = pending.pop();
    if (Array.isArray(next) && (items += next.length) > limits.checkedItems)
      throw invalidField(subject, [], `has over ${limits.checkedItems.toLocaleString('en')} list items; split it`);
    if (typeof next === 'object' && next !== null) for (const child of Object.values(next)) pending.push(child);
  }
}

export function parseAs<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  requireCheckable(value, subject);
  const result = schema.safeParse(value, { error: explain });
  if (!result.success) throw invalid(subject, toProblems(result.error));
  return result.data;
}
