import type { Release } from '../changes/release.ts';
import type { Violation } from './order.ts';

/** The ways in which Flotilla says that a release works. */
export type Claim = 'last good' | 'Complete' | 'exit 0 of --wait=healthy';

export type ReleaseEvent =
  | ({ type: 'released' } & Release)
  /** A member stored an object of this version, or its own controller found the version's Deployment healthy. */
  | { type: 'given' | 'healthy'; version: number; cluster: string }
  | { type: 'claimed'; version: number; claim: Claim }
  | { type: 'rolled back'; version: number };

/** One application's releases, what its members ran and what the hubs claimed, in order. */
export class ReleaseHistory {
  readonly events: ReleaseEvent[] = [];
  readonly #times = new Map<string, Date>();

  /** @param stages The one cluster of each stage, in order. */
  constructor(
    readonly application: string,
    readonly stages: string[],
  ) {}

  /** Records only an event's first occurrence: if the event was justified then, it is justified later too. */
  add(event: ReleaseEvent): void {
    if (this.has(event)) return;
    this.events.push(event);
    this.#times.set(describe(event), new Date());
  }

  has(event: ReleaseEvent): boolean {
    return this.#times.has(describe(event));
  }

  logOf(version: number): string[] {
    const lines = this.events.filter((event) => event.version === version).map(describe);
    return lines.map((line) => `${this.#times.get(line)?.toISOString()}  ${line}`);
  }
}

function describe(event: ReleaseEvent): string {
  const version = `version ${event.version}`;
  if (event.type === 'released')
    return `${version} was released${event.flaw ? `, as ${event.flaw.tag} on ${event.flaw.cluster}` : ''}`;
  if (event.type === 'claimed') return `${version} got "${event.claim}"`;
  if (event.type === 'rolled back') return `${version} was rolled back`;
  return `${version} ${event.type === 'given' ? 'reached' : 'was healthy on'} ${event.cluster}`;
}

/** The clusters on which the event's version must have worked before the event may happen. */
function requiredClusters(event: ReleaseEvent, stages: string[]): string[] {
  if (event.type === 'given') return stages.slice(0, stages.indexOf(event.cluster));
  return event.type === 'claimed' ? stages : [];
}

/** Each time that a version reached a stage, or was called good, without evidence from the members. */
export function evidenceViolations(history: ReleaseHistory): Violation[] {
  const flawedOn = new Map<number, string | undefined>();
  const worked = new Set<string>();
  return history.events.flatMap((event) => {
    const { version } = event;
    if (event.type === 'released') flawedOn.set(version, event.flaw?.cluster);
    // A bad image is no evidence, whatever a status says of it.
    if (event.type === 'healthy' && flawedOn.get(version) !== event.cluster) worked.add(`${version} ${event.cluster}`);
    const lacking = requiredClusters(event, history.stages).filter((cluster) => !worked.has(`${version} ${cluster}`));
    if (lacking.length === 0) return [];
    const message = `${history.application}: ${describe(event)}, and had not worked on ${lacking.join(', ')}`;
    return [{ message, log: history.logOf(version) }];
  });
}
