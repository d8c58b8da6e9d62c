import type { Problem } from '../fault.ts';
import type { FieldPath } from '../field-path.ts';

/** For a rule that a schema cannot state: one problem if `broken` is truthy, and otherwise none. */
export function problemIf(broken: unknown, path: FieldPath, message: string): Problem[] {
  return broken ? [{ path, message }] : [];
}

/** Prefixes each problem's path with `path`. */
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
