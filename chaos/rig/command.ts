import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, stringifyJson, type Resource } from '@flotilla/core';
import { Child } from '@flotilla/sandbox';

/** `flotilla apply` on one hub. `name` names the files for its manifests and its output. */
export type Apply = (name: string, manifests: Resource[], flags: string[]) => Promise<{ failure?: string }>;

/** Runs the built command, as a CI job does. A `failure` means an exit code other than 0. */
export function applyCommand(program: string, kubeconfig: string, directory: string): Apply {
  return async (name, manifests, flags) => {
    const file = join(directory, `${name}.yaml`);
    await writeFile(file, manifests.map((manifest) => stringifyJson(manifest)).join('\n---\n'));
    const command = [process.execPath, program, 'apply', '-f', file, '--kubeconfig', kubeconfig, ...flags];
    const child = new Child({ title: 'flotilla apply', command, log: join(directory, `${name}.log`) });
    return child.waitForSuccess().then(
      () => ({}),
      (error: unknown) => ({ failure: messageOf(error) }),
    );
  };
}
