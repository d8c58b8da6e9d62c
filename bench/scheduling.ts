import { keyOf, refOf, type JsonObject, type Resource } from '@flotilla/core';
import { schedule } from '@flotilla/scheduler';
import { Draft, MemoryTables } from '@flotilla/store';
import { atMost, median } from './figures.ts';
import { workload } from './workload.ts';

const [clusters, policies, templatesPerPolicy] = [100, 1000, 10];
const rounds = 3;

const inGroup = (index: number) => ({ labelSelector: { matchLabels: { group: `g${index % 10}` } } });
const weighted = { replicaSchedulingType: 'Divided', replicaDivisionPreference: 'Weighted' };

const spreadConstraints = [
  { spreadByField: 'region', minGroups: 2, maxGroups: 2 },
  { spreadByField: 'cluster', minGroups: 4, maxGroups: 4 },
];

/** Policies take these in turn. The first two reach ten clusters each, and the others choose among all. */
const policySpecs: ((index: number, deployments: JsonObject[]) => JsonObject)[] = [
  (index) => ({ placement: { clusterAffinity: inGroup(index) } }),
  (index) => ({ placement: { clusterAffinity: inGroup(index), replicaScheduling: weighted } }),
  (_, resourceSelectors) => ({ resourceSelectors, propagateDeps: true, placement: { replicaScheduling: weighted } }),
  () => ({ placement: { spreadConstraints } }),
];

function store(draft: Draft, body: Resource): void {
  const key = keyOf(refOf(body));
  const beside = { generation: 1, createdAt: 0, plural: '', applyId: '', ownership: [], exported: false };
  draft.put('objects', { key, uid: key, body, applications: [], ...beside });
}

function join(draft: Draft, index: number): void {
  const name = `cluster-${index}`;
  const access = { server: '', token: '' };
  draft.put('members', { name, id: name, clusterUid: name, access, dataKey: '', workers: 1, qps: 0 });
  const metadata = { name, labels: { group: `g${index % 10}` } };
  const spec = { region: `r${index % 7}` };
  store(draft, { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', metadata, spec });
}

function submit(draft: Draft, index: number): void {
  const namespace = `team-${index}`;
  const templates = workload(namespace, templatesPerPolicy / 2, 10);
  const resourceSelectors = templates.slice(0, 2).map(({ apiVersion, kind }) => ({ apiVersion, kind }));
  const spec = {
    resourceSelectors,
    ...policySpecs[index % policySpecs.length]?.(index, resourceSelectors.slice(0, 1)),
  };
  const metadata = { name: 'all', namespace };
  store(draft, { apiVersion: 'policy.karmada.io/v1alpha1', kind: 'PropagationPolicy', metadata, spec });
  for (const template of templates) store(draft, template);
}

/** Stores a change, and prints what it costs to schedule it. */
function measure(state: MemoryTables, name: string, change: (draft: Draft) => void) {
  const commit = (draft: Draft) => {
    const changes = draft.changes();
    for (const { table, key, after } of changes) state.set(table, key, after);
    state.version = draft.version;
    return changes;
  };
  const written = new Draft(state);
  change(written);
  const changes = commit(written);
  const [draft, before] = [new Draft(state), process.cpuUsage()];
  const templates = schedule(draft, changes).waitReasons.size;
  const works = commit(draft).filter(({ table }) => table === 'works').length;
  const { user, system } = process.cpuUsage(before);
  const seconds = (user + system) / 1e6;
  console.log(`  ${name}: ${seconds.toFixed(3)} s of CPU, ${templates} templates decided, ${works} Works written`);
  return { seconds, templates };
}

function submitAll(draft: Draft): void {
  for (let index = 0; index < clusters; index++) join(draft, index);
  for (let index = 0; index < policies; index++) submit(draft, index);
}

/** The scheduler alone, in this process, on simulated clusters. Nothing is stored or sent. */
export function scheduling(): string[] {
  console.log(
    `Scheduling ${policies * templatesPerPolicy} templates, ${policies} policies, ${clusters} simulated clusters`,
  );
  let state = new MemoryTables();
  const placings = Array.from({ length: rounds }, () =>
    measure((state = new MemoryTables()), 'all at once', submitAll),
  );

  // The first edit also builds the indexes that only an edit reads.
  for (const name of ['the first edit', 'a later edit']) {
    measure(state, name, (draft) => {
      for (const template of workload('team-0', 1, 10).slice(1)) store(draft, { ...template, data: { name } });
    });
  }
  const status = { name: 'cluster-0', ready: 'True', reason: 'Ready', message: '', since: 0 } as const;
  measure(state, 'a cluster turns ready', (draft) => draft.put('memberStatuses', status));
  const heartbeat = measure(state, 'a heartbeat', (draft) => draft.put('memberStatuses', { ...status, agent: 'b' }));
  return [
    ...atMost(5, median(placings.map(({ seconds }) => seconds)), 's of CPU', 'placing them all'),
    ...atMost(0, heartbeat.templates, 'templates', 'decided after a heartbeat'),
  ];
}
