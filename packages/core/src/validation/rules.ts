import type { Problem } from '../fault.ts';
import type { FieldPath } from '../field-path.ts';

/** One rule that a schema cannot state: the problem, if the rule is broken. */
export function problemIf(broken: unknown, path: FieldPath, message: string): Problem[] {
  return broken ? [{ path, message }] : [];
}

/** Problems with a part of an object, as problems with the object. */
export function within(path: FieldPath, problems: readonly Problem[]): Problem[] {
  return problems.map((problem) => ({ ...problem, path: [...path, ...problem.path] }));
}

/** The problems of every item in the list under `field`. */
export function inEach<T>(
  field: string,
  items: readonly T[] | null | undefined,
  problemsOf: (item: T, earlier: readonly T[]) => Problem[],
): Problem[] {
  const earlier: T[] = [];
  return (items ?? []).flatMap((item, index) => {
    const problems = within([field, index], problemsOf(item, earlier));
    earlier.push(item);
    return problems;
  });
}
