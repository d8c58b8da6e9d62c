import { describeWorkers, formatTaint, taintKeys, type ClusterDetails, type LoadReport } from '@flotilla/core';
import { useId } from 'react';
import { Badge } from '../components/marks.tsx';
import { Message } from '../components/text.tsx';
import { Ago } from '../components/time.tsx';
import { SuspendAction, useIsSuspended, wholeFleet } from '../incidents/suspend.tsx';
import { Link, urls } from '../routing.tsx';
import { CordonAction, hasTaint, ScaleAction } from './actions.tsx';
import { Capacity } from './capacity.tsx';
import { LoadCharts } from './charts.tsx';

export const labelsOf = ({ labels }: ClusterDetails) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);

function Identity({ cluster }: { cluster: ClusterDetails }) {
  const { kubernetesVersion, provider, region, mode, agent, qps, taints } = cluster;
  const about = [kubernetesVersion, provider, region, `${mode} mode`];
  const serving = [describeWorkers(cluster), qps > 0 && `up to ${qps} requests/s`, agent ?? 'no agent'];
  return (
    <div className="stack">
      <p className="muted">{about.filter(Boolean).join(' · ')}</p>
      <p className="muted">{serving.filter(Boolean).join(' · ')}</p>
      <ul className="chips" aria-label="Labels and taints">
        {labelsOf(cluster).map((label) => (
          <li key={label}>{label}</li>
        ))}
        {taints.map(formatTaint).map((taint) => (
          <li key={taint} data-tone="Held">
            taint {taint}
          </li>
        ))}
      </ul>
    </div>
  );
}

export function ClusterCard({ cluster, load }: { cluster: ClusterDetails; load?: LoadReport }) {
  const { name, ready, message, since } = cluster;
  const [id, scope] = [useId(), { scope: 'cluster', name } as const];
  const series = load?.series.find((one) => one.cluster === name);
  return (
    <article className="card cluster" aria-labelledby={id}>
      <div className="card-head">
        <div className="actions">
          <h2 id={id}>
            <Link href={urls.clusters(name)}>{name}</Link>
          </h2>
          {ready === 'True' ? <Badge tone="Healthy">Ready</Badge> : <Badge tone="Failing">Not ready</Badge>}
          {hasTaint(cluster, taintKeys.cordoned) && <Badge tone="Held">Cordoned</Badge>}
          {hasTaint(cluster, taintKeys.draining) && <Badge tone="Held">Draining</Badge>}
          {useIsSuspended(scope) && <Badge tone="Held">Suspended</Badge>}
          {useIsSuspended(wholeFleet) && <Badge tone="Held">Suspended with the fleet</Badge>}
        </div>
        <div className="actions">
          <Link href={urls.fleet({ clusters: name })} aria-label={`Applications on ${name}`}>
            Applications
          </Link>
          <ScaleAction cluster={cluster} />
          <CordonAction cluster={cluster} />
          <SuspendAction scope={scope} />
        </div>
      </div>
      {ready !== 'True' && (
        <p className="cause" data-tone="Failing">
          <Message text={message} />{' '}
          {since && (
            <>
              (<Ago time={since} />)
            </>
          )}
        </p>
      )}
      <div className="cluster-body">
        <Identity cluster={cluster} />
        <Capacity cluster={cluster} />
        {load && series && <LoadCharts series={series} report={load} />}
      </div>
    </article>
  );
}
