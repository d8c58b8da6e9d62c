import { respondsOk } from '../processes/responds-ok.ts';
import { Child } from '../processes/child.ts';
import { freePort, loopback } from '../processes/free-port.ts';
import { findPrograms } from '../programs/find-programs.ts';
import type { Credentials } from './credentials.ts';
import { controllerManagerFlags } from './flags.ts';

/** How to reach a local cluster. It is plain data, so it can be passed to another process. */
export interface ClusterAccess {
  readonly name: string;
  readonly server: string;
  /** In PEM. */
  readonly certificateAuthority: string;
  /** An administrator's bearer token. */
  readonly token: string;
  readonly files: Credentials['files'];
}

/** Runs these controllers of kube-controller-manager, with the log next to the cluster's kubeconfig. */
export async function startControllers(
  { name, certificateAuthority, files }: ClusterAccess,
  controllers: string[],
  signal?: AbortSignal,
): Promise<Child> {
  const role = 'kube-controller-manager';
  const programs = await findPrograms([role], { signal });
  const port = await freePort();
  const child = new Child({
    title: `The ${role} of ${name}`,
    command: [programs[role], ...controllerManagerFlags(controllers, port, files)],
    log: files.kubeconfig.replace(/kubeconfig$/, `${role}.log`),
  });
  await child.waitUntilReady(
    () => respondsOk(`https://${loopback}:${port}/healthz`, { ca: certificateAuthority }),
    signal,
  );
  return child;
}
