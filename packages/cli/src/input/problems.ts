import { describeProblem, Fault, stringAt, type ParsedManifest, type Problem } from '@flotilla/core';

export function locateProblem(manifest: ParsedManifest, problem: Problem): string {
  const { value, file } = manifest;
  const object = [stringAt(value, 'kind'), stringAt(value, 'metadata', 'name')].filter(Boolean).join('/');
  return `${file}:${manifest.lineOf(problem.path)}: ${object ? `${object}: ` : ''}${describeProblem(problem)}`;
}

/** The hub names invalid objects by their index in the request. This names their files and lines, or the flag. */
export function withLocations(error: unknown, manifests: readonly ParsedManifest[]): unknown {
  if (!(error instanceof Fault)) return error;
  const lines = error.problems.flatMap((problem) => {
    const manifest = manifests[problem.index ?? -1];
    return manifest ? locateProblem(manifest, problem) : `--${describeProblem(problem)}`;
  });
  return lines.length === 0
    ? error
    : new Fault(error.code, `Nothing was stored. Mend this and apply again:\n${lines.join('\n')}`);
}
