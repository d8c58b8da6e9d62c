import { describeRef, judgePlan, keyOf, someOf, type ClusterPlan } from '@flotilla/core';
import { summaryOf, tallyRows } from '@flotilla/core/presenting';
import { useMemo } from 'react';
import { useShowMore, ListSection } from '../components/lists.tsx';
import { Table } from '../components/table.tsx';
import { Notice, Section } from '../components/text.tsx';
import { Ago } from '../components/time.tsx';
import { capitalized } from '../components/wording.ts';
import { updateQuery, useLocation } from '../routing.tsx';
import { ClusterChanges, HubChanges, Placements } from './changes.tsx';
import type { PlanResult } from './request.ts';
import { SavedPlanNotice } from './saved-plan.tsx';

function ClusterChoice({ result, chosen }: { result: PlanResult; chosen?: string }) {
  if (result.clusters.length < 2) return null;
  return (
    <select
      aria-label="Show the diff for"
      value={chosen ?? ''}
      onChange={({ target }) => updateQuery({ cluster: target.value })}
    >
      <option value="">Diffs for all clusters</option>
      {result.clusters.map(({ cluster }) => (
        <option key={cluster}>{cluster}</option>
      ))}
    </select>
  );
}

const fails = ({ changes }: ClusterPlan) => Number(changes.some(({ check }) => check.result === 'failed'));

function Tallies({ result }: { result: PlanResult }) {
  const [heading = [], ...rows] = useMemo(
    () => tallyRows({ ...result, clusters: result.clusters.toSorted((a, b) => fails(b) - fails(a)) }),
    [result],
  );
  if (rows.length === 0) return null;
  return (
    <Section title="Counts for each cluster">
      <Table
        label="Changes on each cluster"
        columns={heading.map((title) => capitalized(title.toLowerCase()))}
        rows={rows.map((cells) => ({ key: cells[0] ?? '', cells }))}
        first={8}
      />
    </Section>
  );
}

function SkippedHooks({ skipped = [] }: PlanResult) {
  return (
    <ListSection title="Helm hooks that are skipped" items={skipped} first={5}>
      {(hook) => (
        <li key={keyOf(hook)}>
          {describeRef(hook)}{' '}
          <span className="muted">is a hook for {hook.events.join(', ')}, and goes to no cluster</span>
        </li>
      )}
    </ListSection>
  );
}

export function Result({ result }: { result: PlanResult }) {
  const { cluster } = useLocation().query;
  const own = useMemo(() => result.clusters.filter((one) => one.cluster === cluster), [result, cluster]);
  const { failures, unreachable, hasChanges } = judgePlan(result);
  const { shown: warnings, more } = useShowMore(result.warnings, 5);
  return (
    <>
      <Notice tone={failures > 0 ? 'Failing' : hasChanges ? 'Progressing' : 'Healthy'}>
        <strong>{summaryOf(result)}</strong> Nothing has been stored.{' '}
        <span className="muted" aria-live="off">
          Planned <Ago time={result.plannedAt} />.
        </span>
      </Notice>
      {result.opened && <SavedPlanNotice {...result} opened={result.opened} />}
      {unreachable.length > 0 && <Notice tone="Unknown">{someOf(unreachable, 10)} could not be checked.</Notice>}
      {warnings.map((warning) => (
        <Notice key={warning} tone="Held">
          {warning}
        </Notice>
      ))}
      {more}
      {result.leftovers.length > 0 && (
        <Notice tone="Held">
          Without pruning, these stay in the application: {someOf(result.leftovers.map(describeRef), 10)}
        </Notice>
      )}
      <SkippedHooks {...result} />
      <ClusterChoice result={result} chosen={own[0]?.cluster} />
      <ClusterChanges clusters={own.length > 0 ? own : result.clusters} />
      <Placements templates={result.templates} />
      <Tallies result={result} />
      <HubChanges objects={result.objects} />
    </>
  );
}
