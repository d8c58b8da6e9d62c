import { join } from 'node:path';
import { respondsOk } from '../processes/responds-ok.ts';
import { Child } from '../processes/child.ts';
import { freePort, loopback } from '../processes/free-port.ts';
import { startControllers, type ClusterAccess } from './controllers.ts';
import { writeCredentials } from './credentials.ts';
import { apiServerFlags } from './flags.ts';

/** A real API server. It has no nodes, so no pod runs, and no controllers until they are asked for. */
export interface LocalCluster extends ClusterAccess {
  /** The path of an administrator's kubeconfig, with its credentials inline. */
  readonly kubeconfig: string;
  /** Kills the API server, as a crash would. Its data and its controllers stay. */
  stop(): Promise<void>;
  /** Starts the API server again, on the same port and with the same data. */
  start(): Promise<void>;
  /** Makes the API server hang: connections stay open and nothing is answered until `thaw`. */
  freeze(): void;
  thaw(): void;
  /** Runs these controllers of kube-controller-manager, such as `namespace` and `garbagecollector`. */
  startControllers(names: string[]): Promise<{ stop(): Promise<void> }>;
}

/** What the clusters of one fleet share. */
export interface FleetContext {
  directory: string;
  apiServer: string;
  etcdUrl: string;
  flags: string[];
  /** Aborts the starts that are under way. */
  signal: AbortSignal;
  /** Every program started so far, for the fleet to stop. */
  children: Child[];
}

/** Prepares a cluster without starting it. */
export async function createCluster(name: string, fleet: FleetContext): Promise<LocalCluster> {
  const port = await freePort();
  const server = `https://${loopback}:${port}`;
  const { certificate, token, files } = await writeCredentials(name, server, fleet.directory);
  const access = { name, server, certificateAuthority: certificate, token, files };
  const asAdmin = { ca: certificate, headers: { authorization: `Bearer ${token}` } };
  let apiServer: Child | undefined;

  // /readyz does not wait for the system namespaces to be created. `default` is among the last, so wait for it too.
  const isReady = async () =>
    (await respondsOk(`${server}/readyz`, asAdmin)) && respondsOk(`${server}/api/v1/namespaces/default`, asAdmin);

  return {
    ...access,
    kubeconfig: files.kubeconfig,
    async start() {
      if (!apiServer?.running) {
        const flags = [...apiServerFlags(name, port, files, fleet.etcdUrl), ...fleet.flags];
        apiServer = new Child({
          title: `The kube-apiserver of ${name}`,
          command: [fleet.apiServer, ...flags],
          log: join(fleet.directory, `${name}.kube-apiserver.log`),
        });
        fleet.children.push(apiServer);
      }
      await apiServer.waitUntilReady(isReady, fleet.signal);
    },
    stop: async () => apiServer?.stop(),
    freeze: () => apiServer?.signal('SIGSTOP'),
    thaw: () => apiServer?.signal('SIGCONT'),
    async startControllers(names) {
      const child = await startControllers(access, names, fleet.signal);
      fleet.children.push(child);
      return { stop: () => child.stop() };
    },
  };
}
