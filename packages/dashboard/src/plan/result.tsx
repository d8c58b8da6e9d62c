import { describeRef, judgePlan, someOf } from '@flotilla/core';
import { summaryOf, tallyRows } from '@flotilla/core/presenting';
import { useMemo } from 'react';
import { useFirst } from '../parts/lists.tsx';
import { Table } from '../parts/table.tsx';
import { capitalized, Command, Notice, Section } from '../parts/text.tsx';
import { Ago } from '../parts/time.tsx';
import { amendQuery, useAddress } from '../shell/router.tsx';
import type { Answer } from './ask.ts';
import { ClusterChanges, HubChanges, Placements } from './changes.tsx';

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

function Tallies({ answer }: { answer: Answer }) {
  const [heading = [], ...rows] = useMemo(() => tallyRows(answer), [answer]);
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

function Saved({ source, savedAt, stale = [] }: Answer) {
  if (!savedAt) return null;
  if (stale.length > 0) {
    return (
      <Notice tone="Failing">
        <strong>This saved plan is stale,</strong> so the hub would refuse it. Below is what its change would do now.
        Since it was made: {someOf(stale, 10)}.
      </Notice>
    );
  }
  return (
    <Notice tone="Neutral">
      <span aria-live="off">
        It was saved <Ago time={savedAt} />, and still holds.
      </span>{' '}
      To carry it out: <Command>{`flotilla apply --plan ${/^[\w.-]+\.\w+$/.test(source) ? source : 'FILE'}`}</Command>
    </Notice>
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
        <strong>{summaryOf(answer)}</strong> Nothing has been stored.
      </Notice>
      <Saved {...answer} />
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
      <ClusterChoice answer={answer} chosen={own[0]?.cluster} />
      <ClusterChanges clusters={own.length > 0 ? own : answer.clusters} />
      <Placements templates={answer.templates} />
      <Tallies answer={answer} />
      <HubChanges objects={answer.objects} />
    </>
  );
}
