import { cordoned, describeWorkers, hubKinds, taintKeys, uncordoned, type ClusterDetails } from '@flotilla/core';
import { Action } from '../components/action.tsx';
import type { DialogContent } from '../components/dialog.tsx';
import { useHub } from '../hub/live.ts';

export const hasTaint = ({ taints }: ClusterDetails, key: string) => taints.some((taint) => taint.key === key);

export function ScaleAction({ cluster }: { cluster: ClusterDetails }) {
  const [hub, { name }] = [useHub(), cluster];
  const shown = { workers: cluster.workersFixed ? cluster.workers : ('auto' as const), qps: cluster.qps };
  const ask = (): DialogContent => ({
    title: `Scale the workers of ${name}`,
    body: (
      <>
        <label>
          Workers: how many applies may run at once, or empty to go by latency
          <input
            name="workers"
            type="number"
            min={1}
            max={256}
            defaultValue={cluster.workersFixed && cluster.workers}
          />
        </label>
        <label>
          Requests a second, or 0 for no limit
          <input name="qps" type="number" min={0} step="any" required defaultValue={cluster.qps} />
        </label>
      </>
    ),
    async confirm(fields) {
      // A field that was left alone is not sent, since someone else may have set it meanwhile.
      const [workers, qps] = [Number(fields.get('workers')) || ('auto' as const), Number(fields.get('qps'))];
      const scale = await hub.scale(name, {
        workers: workers === shown.workers ? undefined : workers,
        qps: qps === shown.qps ? undefined : qps,
      });
      const limit = scale.qps > 0 ? `up to ${scale.qps} requests a second` : 'no limit on requests';
      return `${name} now has ${describeWorkers(scale)}, and ${limit}.`;
    },
  });
  return <Action label="Scale" subject={name} needs="admin" ask={ask} />;
}

/** Cordons the cluster or, if it is cordoned, uncordons it. */
export function CordonAction({ cluster }: { cluster: ClusterDetails }) {
  const [hub, { name }] = [useHub(), cluster];
  const [label, edit, effect] = hasTaint(cluster, taintKeys.cordoned)
    ? ['Uncordon', uncordoned, 'Policies may place objects there again, and a drain ends.']
    : ['Cordon', cordoned, 'Nothing new is placed there. What it has stays, and is kept up to date.'];
  const ask = async (): Promise<DialogContent> => {
    // The write carries the resourceVersion read here, so it cannot undo an edit made while the dialog is open.
    const shown = await hub.get(hubKinds.cluster, { name });
    return {
      title: `${label} ${name}?`,
      body: <p>{effect}</p>,
      confirm: () => hub.replace(hubKinds.cluster, edit(shown)).then(() => `${label}ed ${name}.`),
    };
  };
  return <Action label={label} subject={name} needs="admin" ask={ask} />;
}
