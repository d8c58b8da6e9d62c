import { Fault, sleep, type RolloutStatus } from '@flotilla/core';
import type { Claim, ReleaseHistory } from '../checks/evidence.ts';
import type { Violation } from '../checks/order.ts';
import { Random } from '../random.ts';
import type { Stored } from '../rig/storage.ts';
import { manifestsOf, readDeployment, releases, versionIn, type Release } from './release.ts';
import type { HubAccess } from './writer.ts';

const pollMs = 400;

/** Releases one application repeatedly, as a CI job would, and records what the members run and the hubs claim. */
export class Releaser {
  readonly #releases;
  readonly #random;
  /** The version of each member's Deployment. */
  readonly #running = new Map<string, number | undefined>();

  constructor(
    readonly history: ReleaseHistory,
    seed: string,
    private readonly access: HubAccess,
    private readonly timeoutMs: number,
  ) {
    this.#releases = releases(history.stages, new Random(`${seed} releases of ${history.application}`));
    this.#random = new Random(`${seed} pace of ${history.application}`);
  }

  observe({ cluster, resource, name, object }: Stored): void {
    if (resource === 'configmaps' && object) this.history.add({ type: 'given', cluster, version: versionIn(name) });
    if (resource !== 'deployments') return;
    const seen = object && readDeployment(object);
    this.#running.set(cluster, seen?.version);
    if (seen) this.history.add({ type: 'given', cluster, version: seen.version });
    if (seen?.isHealthy) this.history.add({ type: 'healthy', cluster, version: seen.version });
  }

  /** Waits for most releases. The rest are superseded soon after they reach the first stage, while their job waits. */
  async run(signal: AbortSignal): Promise<void> {
    const [canary = ''] = this.history.stages;
    const jobs: Promise<unknown>[] = [];
    while (!signal.aborted) {
      const release = this.#releases.next().value;
      const isCutShort = release.version > 2 && this.#random.chance(0.3);
      const job = this.#apply(release);
      jobs.push(job);
      const given = { type: 'given', cluster: canary, version: release.version } as const;
      while (!(await Promise.race([job, sleep(pollMs)])) && !(isCutShort && this.history.has(given)))
        await this.#pollHubs();
      await Promise.all([this.#pollHubs(), sleep(this.#random.between(0, 1500))]);
    }
    await Promise.all(jobs);
  }

  /** With no fault under way, a good release must succeed and be what every member runs. */
  async releaseGood(): Promise<Violation[]> {
    const { version } = this.#releases.next().value;
    const { failure } = await this.#apply({ version });
    await this.#pollHubs();
    const behind = this.history.stages.filter((cluster) => this.#running.get(cluster) !== version);
    if (!failure && behind.length === 0) return [];
    const what = failure ? 'did not succeed' : `is not what runs on ${behind.join(', ')}`;
    const log = [...this.history.logOf(version), ...(failure?.split('\n') ?? [])];
    return [{ message: `${this.history.application}: the good version ${version} ${what}`, log }];
  }

  async #apply(release: Release): Promise<{ failure?: string }> {
    const { application, stages } = this.history;
    this.history.add({ type: 'released', ...release });
    const flags = [
      '--app',
      application,
      '--to',
      'all',
      '--prune',
      '--wait=healthy',
      `--timeout=${this.timeoutMs / 1000}s`,
    ];
    const apply = this.#random.pick(this.access.applyCommands);
    const result = await apply(`${application}.${release.version}`, manifestsOf(application, stages, release), flags);
    if (!result.failure) await this.#recordClaim('exit 0 of --wait=healthy', release.version);
    return result;
  }

  /** Records what each reachable hub says about the revisions. */
  async #pollHubs(): Promise<void> {
    const request = { action: 'status', name: 'web', namespace: this.history.application } as const;
    for (const hub of this.access.hubs) {
      const status = await hub.rollout({ ...request, signal: AbortSignal.timeout(1000) }).catch((error: unknown) => {
        if (!(error instanceof Fault || error instanceof DOMException)) throw error;
      });
      if (status) await this.#recordClaims(status);
    }
  }

  async #recordClaims({ history, lastGood }: RolloutStatus): Promise<void> {
    for (const { number, state, changed } of history) {
      // A revision adds its own version's ConfigMap, and removes those of earlier ones.
      const version = Math.max(...changed.some.map(({ name }) => versionIn(name)));
      if (number === lastGood) await this.#recordClaim('last good', version);
      if (state === 'Complete') await this.#recordClaim('Complete', version);
      if (state === 'RolledBack') this.history.add({ type: 'rolled back', version });
    }
  }

  async #recordClaim(claim: Claim, version: number): Promise<void> {
    const event = { type: 'claimed', claim, version } as const;
    if (this.history.has(event)) return;
    await this.access.catchUp();
    this.history.add(event);
  }
}
