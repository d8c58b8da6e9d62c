import { describeRef, judgePlan, keyOf, someOf, type ClusterPlan } from '@flotilla/core';
import { summaryOf, tallyRows } from '@flotilla/core/presenting';
import { useMemo } from 'react';
import { List, useFirst } from '../components/lists.tsx';
import { Table } from '../components/table.tsx';
import { Notice, Section } from '../components/text.tsx';
import { Ago } from '../components/time.tsx';
import { capitalized } from '../components/wording.ts';
import { amendQuery, useAddress } from '../routing/router.tsx';
import type { Answer } from './request.ts';
import { ClusterChanges, HubChanges, Placements } from './changes.tsx';
import { SavedPlanNotice } from './saved-plan.tsx';

function ClusterChoice({ answer, chosen }: { answer: Answer; chosen?: string }) {
  if (answer.clusters.length < 2) return null;
  return (
    <select
      aria-label="Show the diff for"
      value={chosen ?? ''}
      onChange={({ target }) => amendQuery({ cluster: target.value })}
    >
      <option value="">Diffs for all clusters</option>
      {answer.clusters.map(({ cluster }) => (
        <option key={cluster}>{cluster}</option>
      ))}
    </select>
  );
}

const fails = ({ changes }: ClusterPlan) => Number(changes.some(({ check }) => check.result === 'failed'));

function Tallies({ answer }: { answer: Answer }) {
  const [heading = [], ...rows] = useMemo(
    () => tallyRows({ ...answer, clusters: answer.clusters.toSorted((a, b) => fails(b) - fails(a)) }),
    [answer],
  );
  const { shown, more } = useFirst(rows, 8);
  if (rows.length === 0) return null;
  return (
    <Section title="Counts for each cluster">
      <Table
        label="Changes on each cluster"
        columns={heading.map((title) => capitalized(title.toLowerCase()))}
        rows={shown.map((cells) => ({ key: cells[0] ?? '', cells }))}
        more={more}
      />
    </Section>
  );
}

function SkippedHooks({ skipped = [] }: Answer) {
  if (skipped.length === 0) return null;
  return (
    <Section title="Helm hooks that are skipped">
      <List items={skipped} first={5}>
        {(hook) => (
          <li key={keyOf(hook)}>
            {describeRef(hook)}{' '}
            <span className="quiet">is a hook for {hook.events.join(', ')}, and goes to no cluster</span>
          </li>
        )}
      </List>
    </Section>
  );
}

export function Result({ answer }: { answer: Answer }) {
  const { cluster } = useAddress().query;
  const own = useMemo(() => answer.clusters.filter((one) => one.cluster === cluster), [answer, cluster]);
  const { failures, unreachable, hasChanges } = judgePlan(answer);
  const { shown: warnings, more } = useFirst(answer.warnings, 5);
  return (
    <>
      <Notice tone={failures > 0 ? 'Failing' : hasChanges ? 'Progressing' : 'Healthy'}>
        <strong>{summaryOf(answer)}</strong> Nothing has been stored.{' '}
        <span className="quiet" aria-live="off">
          Planned <Ago time={answer.askedAt} />.
        </span>
      </Notice>
      {answer.opened && <SavedPlanNotice {...answer} opened={answer.opened} />}
      {unreachable.length > 0 && <Notice tone="Unknown">{someOf(unreachable, 10)} could not be checked.</Notice>}
      {warnings.map((warning) => (
        <Notice key={warning} tone="Held">
          {warning}
        </Notice>
      ))}
      {more}
      {answer.leftovers.length > 0 && (
        <Notice tone="Held">
          Without pruning, these stay in the application: {someOf(answer.leftovers.map(describeRef), 10)}
        </Notice>
      )}
      <SkippedHooks {...answer} />
      <ClusterChoice answer={answer} chosen={own[0]?.cluster} />
      <ClusterChanges clusters={own.length > 0 ? own : answer.clusters} />
      <Placements templates={answer.templates} />
      <Tallies answer={answer} />
      <HubChanges objects={answer.objects} />
    </>
  );
}
