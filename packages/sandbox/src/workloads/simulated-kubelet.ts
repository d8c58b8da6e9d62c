import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { listAt, Loop, parseJson, stringAt, stringifyJson, type Json } from '@flotilla/core';
import type { ClusterAccess } from '../clusters/controllers.ts';
import { simulatePod } from './simulated-pods.ts';

const pendingPods = '/api/v1/pods?fieldSelector=status.phase%3DPending';
const requestTimeoutMs = 10_000;

/**
 * Stands in for the nodes that a local cluster lacks. It runs nothing: it writes each new pod's status once, as the
 * tag of the pod's image says, and leaves the pod alone from then on.
 *
 * | Tag             | A pod that is meant to keep running | A Job's pod   |
 * | --------------- | ----------------------------------- | ------------- |
 * | `bad`           | CrashLoopBackOff                    | Exits with 1  |
 * | `missing`       | ImagePullBackOff                    | The same      |
 * | `unschedulable` | No node has room for it             | The same      |
 * | `unready`       | Runs, and never turns ready         | Runs for ever |
 * | Any other       | Ready                               | Exits with 0  |
 *
 * A tag may go on after a hyphen, as in `bad-2`.
 */
export class SimulatedKubelet {
  readonly #paused = new Set<string | undefined>();
  readonly #stopping = new AbortController();
  // Both loops retry while the cluster is unreachable, as a kubelet would.
  readonly #starter = new Loop(() => this.#startPods(), { onError() {} });
  readonly #watcher = new Loop(() => this.#watch(), { everyMs: 100, onError() {} });

  constructor(private readonly cluster: ClusterAccess) {
    this.#watcher.wake();
  }

  /** New pods of this namespace stay Pending until `resume`. Those that have started stay as they are. */
  pause(namespace: string): void {
    this.#paused.add(namespace);
  }

  resume(namespace: string): void {
    this.#paused.delete(namespace);
    this.#starter.wake();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([this.#watcher.stop(), this.#starter.stop()]);
  }

  /**
   * With resourceVersion=0 the watch first lists the existing pods, so none is missed between watches. Without a
   * version, a server whose cache lags would refuse the watch.
   */
  async #watch(): Promise<void> {
    const events = await this.#send(`${pendingPods}&watch=true&resourceVersion=0`, this.#stopping.signal);
    for await (const _ of events) this.#starter.wake(20);
  }

  async #startPods(): Promise<void> {
    for (const pod of listAt(await this.#call(pendingPods), 'items')) {
      const [namespace, name, uid] = ['namespace', 'name', 'uid'].map((field) => stringAt(pod, 'metadata', field));
      if (this.#paused.has(namespace) || listAt(pod, 'status', 'conditions').length > 0) continue;
      // The UID keeps this status off a new pod of the same name, such as a StatefulSet creates.
      const patch = { metadata: { uid }, status: simulatePod(pod, new Date()) };
      await this.#call(`/api/v1/namespaces/${namespace}/pods/${name}/status`, patch);
    }
  }

  /** Throws on an error, so that the loop retries. A 404 for a deleted pod is not an error. */
  async #call(path: string, patch?: Json): Promise<Json> {
    const response = await this.#send(path, AbortSignal.timeout(requestTimeoutMs), patch);
    const body = await text(response);
    if (response.statusCode !== 200 && response.statusCode !== 404) throw new Error(body);
    return parseJson(body);
  }

  #send(path: string, signal: AbortSignal, patch?: Json): Promise<IncomingMessage> {
    const { server, certificateAuthority, token } = this.cluster;
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/merge-patch+json' };
    return new Promise((resolve, reject) => {
      request(server + path, { method: patch ? 'PATCH' : 'GET', ca: certificateAuthority, headers, signal }, resolve)
        .on('error', reject)
        .end(patch && stringifyJson(patch));
    });
  }
}
