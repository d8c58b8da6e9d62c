import { judgePlan, type Plan, type PlannedChange } from '../api/plan.ts';
import { count } from '../wording.ts';

const does = (action: PlannedChange['action']) => (change: PlannedChange) =>
  change.action === action && !change.held && change.check.result !== 'failed';

const columns: { title: string; phrase: string; counts: (change: PlannedChange) => boolean }[] = [
  ...(['create', 'change', 'adopt', 'replace', 'delete', 'leave'] as const).map((action) => ({
    title: action,
    phrase: `to ${action}`,
    counts: does(action),
  })),
  { title: 'held', phrase: 'held', counts: ({ held, check }) => held !== undefined && check.result !== 'failed' },
  { title: 'fail', phrase: 'would fail', counts: ({ check }) => check.result === 'failed' },
  { title: 'not checked', phrase: 'not checked', counts: ({ check }) => check.result === 'not checked' },
];

function totalsOf({ clusters }: Plan) {
  const changes = clusters.flatMap((cluster) => cluster.changes);
  return columns
    .map((column) => ({ ...column, total: changes.filter(column.counts).length }))
    .filter(({ total }) => total > 0);
}

/** A heading and a row for each cluster, with only the columns that count anything. Empty if none does. */
export function tallyRows(plan: Plan): string[][] {
  const used = totalsOf(plan);
  if (used.length === 0) return [];
  return [
    ['CLUSTER', ...used.map(({ title }) => title.toUpperCase())],
    ...plan.clusters.map(({ cluster, changes }) => [
      cluster,
      ...used.map(({ counts }) => `${changes.filter(counts).length}`),
    ]),
  ];
}

export function summaryOf(plan: Plan): string {
  const totals = totalsOf(plan).map(({ total, phrase }) => `${total} ${phrase}`);
  const isOffline = plan.clusters.some(({ changes }) =>
    changes.some(({ check }) => check.result === 'not checked' && check.reason === 'Offline'),
  );
  const title = isOffline ? 'Plan, made offline' : 'Plan';
  const isWithheld =
    plan.objects.every(({ outcome }) => outcome === 'unchanged') &&
    plan.clusters.some(({ changes }) => changes.some(({ held }) => held?.kind === 'Rollout'));
  const remark = isWithheld ? ' The hub has these files already, but the clusters run something else.' : '';
  if (totals.length > 0)
    return `${title}: ${totals.join(', ')}, on ${count(plan.clusters.length, 'cluster')}.${remark}`;
  return judgePlan(plan).hasChanges ? 'Plan: the hub would change, and no cluster would.' : 'No changes.';
}
