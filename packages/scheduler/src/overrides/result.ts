import { dataProblems, describeProblem, Fault, isResource, limits, nestsDeeperThan } from '@flotilla/core';
import { refOf, resourceProblems, serverMetadata, stringifyJson } from '@flotilla/core';
import type { Json, Problem, Resource } from '@flotilla/core';

const refuse = (message: string) => new Fault('Invalid', message);
const invalidResult = (problems: Problem[]) =>
  refuse(`the result is invalid: ${problems.slice(0, 3).map(describeProblem).join('; ')}`);

/** Throws a Fault unless a rule's result is a valid template with the same identity. */
export function checkResult(before: Resource, after: Json): Resource {
  if (after === before) return before;
  if (nestsDeeperThan(after, limits.objectDepth))
    throw refuse(`the result is nested more than ${limits.objectDepth} deep`);
  if (!isResource(after)) throw invalidResult(resourceProblems(after));

  const [was, is] = [refOf(before), refOf(after)];
  const changed = (['group', 'kind', 'namespace', 'name'] as const).find((part) => was[part] !== is[part]);
  if (changed) throw refuse(`it would change the object's ${changed}, which is part of its identity`);
  const assigned = serverMetadata.find((field) => after.metadata[field] !== before.metadata[field]);
  if (assigned) throw refuse(`it would set metadata.${assigned}, which only a server assigns`);

  const problems = dataProblems(after);
  if (problems.length > 0) throw invalidResult(problems);
  if (Buffer.byteLength(stringifyJson(after)) > limits.objectBytes)
    throw refuse(`the result is larger than the limit of ${limits.objectBytes / 2 ** 20} MiB for one object`);
  return after;
}
