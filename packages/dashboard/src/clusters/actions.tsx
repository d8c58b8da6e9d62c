import { cordoned, count, hubKinds, taintKeys, uncordoned, type ClusterFacts } from '@flotilla/core';
import { useHub } from '../hub/live.ts';
import { Action } from '../parts/action.tsx';

export const hasTaint = ({ taints }: ClusterFacts, key: string) => taints.some((taint) => taint.key === key);

export function ScaleAction({ cluster: { name, workers, qps } }: { cluster: ClusterFacts }) {
  const hub = useHub();
  const scale = async (fields: FormData) => {
    const result = await hub.scale(name, { workers: Number(fields.get('workers')), qps: Number(fields.get('qps')) });
    return `${name} now has ${count(result.workers, 'worker')}.`;
  };
  return (
    <Action label="Scale" subject={name} needs="admin" question={`Scale the workers of ${name}`} run={scale}>
      <label>
        Workers: how many applies may run at once
        <input name="workers" type="number" min={1} max={256} required defaultValue={workers} />
      </label>
      <label>
        Requests a second, or 0 for no limit
        <input name="qps" type="number" min={0} step="any" required defaultValue={qps} />
      </label>
    </Action>
  );
}

/** Cordons the cluster or, if it is cordoned, uncordons it. */
export function CordonAction({ cluster }: { cluster: ClusterFacts }) {
  const [hub, { name }] = [useHub(), cluster];
  const [label, edit, effect] = hasTaint(cluster, taintKeys.cordoned)
    ? ['Uncordon', uncordoned, 'Policies may place objects there again, and a drain ends.']
    : ['Cordon', cordoned, 'Nothing new is placed there. What it has stays, and is kept up to date.'];
  // The write names the version that was read, so it cannot undo another person's edit.
  const run = async () => {
    await hub.replace(hubKinds.cluster, edit(await hub.get(hubKinds.cluster, { name })));
    return `${label}ed ${name}.`;
  };
  return (
    <Action label={label} subject={name} needs="admin" question={`${label} ${name}?`} run={run}>
      <p>{effect}</p>
    </Action>
  );
}
