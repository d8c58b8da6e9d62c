import { count, displayStates, type FleetSummary } from '@flotilla/core';
import { useMemo } from 'react';
import { NoClusters } from '../clusters/no-clusters.tsx';
import { Filter } from '../components/filter.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Mark, type Tally } from '../components/marks.tsx';
import { Empty, Heading, Section } from '../components/text.tsx';
import { useFleet } from '../hub/live.ts';
import { SuspendAction, useIsSuspended, wholeFleet } from '../incidents/suspend.tsx';
import { updateQuery, navigate, useLocation, groupIn, groupQuery, urls } from '../routing.tsx';
import { arrange, idOf } from './arrange.ts';
import { Attention } from './attention.tsx';
import { Details } from './details.tsx';
import { Grid } from './grid.tsx';

function Legend({ tally }: { tally: Tally }) {
  return (
    <ul className="legend" aria-label="Cells of the grid">
      {displayStates.map((state) => (
        <li key={state} className={tally[state] ? undefined : 'muted'}>
          <span aria-hidden>
            <Mark tone={state} />
          </span>
          <strong>{(tally[state] ?? 0).toLocaleString('en')}</strong> {state.toLowerCase()}
        </li>
      ))}
    </ul>
  );
}

function closeDetails(): void {
  updateQuery({ ...groupQuery(undefined), cluster: undefined });
  document.querySelector<HTMLElement>('[role=grid]')?.focus({ preventScroll: true });
}

function Matrix({ fleet: { rows, clusters } }: { fleet: FleetSummary }) {
  const { query } = useLocation();
  const { apps, clusters: clusterFilter, cluster } = query;
  const arranged = useMemo(
    () => arrange({ rows, clusters }, { rows: apps, columns: clusterFilter }),
    [rows, clusters, apps, clusterFilter],
  );
  const group = groupIn(query);
  const filters = (
    <div className="actions">
      <Filter name="apps" label="Filter applications" />
      <Filter name="clusters" label="Filter clusters" />
    </div>
  );
  return (
    <div className="with-details">
      <Section title="Applications on clusters" aside={filters}>
        <Legend tally={arranged.tally} />
        {arranged.rows.length > 0 && arranged.columns.length > 0 ? (
          <Grid
            {...arranged}
            selected={{ row: group && idOf(group), cluster }}
            onSelect={(row, name) => navigate(urls.fleet({ ...query, ...groupQuery(row), cluster: name }))}
          />
        ) : (
          <p className="muted loading">Nothing matches the filters.</p>
        )}
      </Section>
      {group && <Details group={group} cluster={cluster} onClose={closeDetails} />}
    </div>
  );
}

function Fleet({ fleet }: { fleet: FleetSummary }) {
  if (fleet.clusters.length === 0) return <NoClusters />;
  const isEmpty = fleet.rows.length === 0;
  const hasAllReady = fleet.clusters.every(({ ready }) => ready === 'True');
  return (
    <>
      {!(isEmpty && hasAllReady) && <Attention fleet={fleet} />}
      {isEmpty ? (
        <Empty title="Nothing has been applied" command="flotilla apply -f PATH --app NAME --to all">
          Send some manifests to the clusters, and each application gets a row here.
        </Empty>
      ) : (
        <Matrix fleet={fleet} />
      )}
    </>
  );
}

function describeFleet({ clusters, rows }: FleetSummary): string {
  const ready = clusters.filter((cluster) => cluster.ready === 'True').length.toLocaleString('en');
  const applications = rows.filter(({ kind }) => kind === 'application').length;
  return `${ready} of ${count(clusters.length, 'cluster')} ready · ${count(applications, 'application')}`;
}

export function FleetView() {
  const fleet = useFleet();
  const hasClusters = Boolean(fleet.data?.clusters.length);
  const canSuspend = !useIsSuspended(wholeFleet) && hasClusters;
  return (
    <>
      <Heading title="Fleet" actions={canSuspend && <SuspendAction scope={wholeFleet} label="Suspend the fleet" />}>
        {hasClusters && fleet.data && describeFleet(fleet.data)}
      </Heading>
      <Loaded query={fleet}>{(summary) => <Fleet fleet={summary} />}</Loaded>
    </>
  );
}
