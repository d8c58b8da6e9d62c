import { refOfKey, type RolloutPhase, type WorkState } from '@flotilla/core';
import { currentReport } from '@flotilla/scheduler';
import type { Reader, Work } from '@flotilla/store';
import { readiness, shownReadiness } from '../../status/readiness.ts';
import { observationOf, workStatus } from '../../status/work-state.ts';

export interface Sample {
  labels: Record<string, string>;
  value: number;
}

export interface Scrape {
  reader: Reader;
  /** Seconds since the Work's current generation was released. */
  secondsOf(work: Work): number;
}

interface GaugeSpec {
  name: string;
  help: string;
  labelNames: string[];
  read(scrape: Scrape): Sample[];
}

const states: WorkState[] = ['Pending', 'Waiting', 'Retrying', 'Applied', 'Failed', 'Removing', 'Left', 'Unknown'];

const phases = Object.keys({
  Idle: 0,
  Settling: 0,
  Progressing: 0,
  Soaking: 0,
  AwaitingApproval: 0,
  Paused: 0,
  Blocked: 0,
  Complete: 0,
  Failed: 0,
  RolledBack: 0,
} satisfies Record<RolloutPhase, 0>);

function perCluster(
  name: string,
  help: string,
  valueOf: (works: Work[], scrape: Scrape & { cluster: string }) => number,
): GaugeSpec {
  const read = (scrape: Scrape) =>
    scrape.reader.all('members').map(({ name: cluster }) => ({
      labels: { cluster },
      value: valueOf(scrape.reader.find('works', 'cluster', cluster), { ...scrape, cluster }),
    }));
  return { name, help, labelNames: ['cluster'], read };
}

const queued = (works: Work[]) => works.filter((work) => !currentReport(work));

/** The gauges are read from the catalog, so every hub reports the same values, wherever the agents run. */
export const gauges: GaugeSpec[] = [
  perCluster('flotilla_cluster_ready', '1 if the cluster is ready, 0 if it is not or no agent serves it', (_, scrape) =>
    Number(shownReadiness(scrape.reader, scrape.cluster).ready === 'True'),
  ),
  perCluster(
    'flotilla_queue_depth',
    'Works whose latest change no agent has answered',
    (works) => queued(works).length,
  ),
  perCluster(
    'flotilla_queue_oldest_age_seconds',
    'How long the oldest of the queued Works has waited',
    (works, scrape) => queued(works).reduce((oldest, work) => Math.max(oldest, scrape.secondsOf(work)), 0),
  ),
  perCluster('flotilla_drifted_works', 'Works with drift that is not being repaired', (works, { reader, cluster }) => {
    const status = readiness(reader, cluster);
    return works.filter((work) => observationOf(work, status)?.drift).length;
  }),
  perCluster(
    'flotilla_held_removals',
    'Removals that the deletion brake holds',
    (works) => works.filter(({ brake }) => brake?.verdict === 'held').length,
  ),
  {
    name: 'flotilla_works',
    help: 'Works, by state',
    labelNames: ['cluster', 'state'],
    read: ({ reader }) =>
      reader.all('members').flatMap(({ name: cluster }) => {
        const status = readiness(reader, cluster);
        const found = reader.find('works', 'cluster', cluster).map((work) => workStatus(work, status).state);
        return states.map((state) => ({
          labels: { cluster, state },
          value: found.filter((other) => other === state).length,
        }));
      }),
  },
  {
    name: 'flotilla_rollout_phase',
    help: '1 for the phase that a rollout policy is in, and 0 for the others',
    labelNames: ['namespace', 'name', 'phase'],
    read: ({ reader }) =>
      reader.all('rollouts').flatMap((rollout) => {
        const { namespace, name } = refOfKey(rollout.policy);
        return phases.map((phase) => ({ labels: { namespace, name, phase }, value: Number(phase === rollout.phase) }));
      }),
  },
  {
    name: 'flotilla_suspensions',
    help: 'Suspensions in force, by scope',
    labelNames: ['scope'],
    read: ({ reader }) =>
      ['all', 'cluster', 'application'].map((scope) => ({
        labels: { scope },
        value: reader.all('suspensions').filter((suspension) => suspension.scope === scope).length,
      })),
  },
];
