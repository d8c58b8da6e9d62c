import { readAmounts, type ClusterDetails } from '@flotilla/core';

const resources = [
  { key: 'cpu', title: 'CPU', unit: '', size: 1000 },
  { key: 'memory', title: 'Memory', unit: ' GiB', size: 2 ** 30 },
  { key: 'pods', title: 'Pods', unit: '', size: 1 },
];

/** The resources that pods request, against the nodes' allocatable totals. */
export function Capacity({ cluster: { capacity, capacityUnknown } }: { cluster: ClusterDetails }) {
  if (!capacity) return <p className="muted">Capacity is not known{capacityUnknown && `: ${capacityUnknown}`}</p>;
  const { nodeSummary: nodes, resourceSummary } = capacity;
  if (nodes.totalNum === 0) return <p className="muted">It has no nodes</p>;
  const [allocatable, allocated] = [readAmounts(resourceSummary.allocatable), readAmounts(resourceSummary.allocated)];
  return (
    <div className="capacity">
      <span className="muted">Nodes</span>
      <span />
      <span>
        {nodes.readyNum} of {nodes.totalNum} ready
      </span>
      {resources.map(({ key, title, unit, size }) => {
        const [used, total] = [allocated.get(key) ?? 0, allocatable.get(key) ?? 0];
        const shown = (amount: number) => (amount / size).toLocaleString('en', { maximumFractionDigits: 1 });
        return (
          <div key={key}>
            <span className="muted">{title}</span>
            <progress aria-label={`${title} requested`} value={used} max={total || 1} />
            <span>
              {shown(used)} of {shown(total)}
              {unit} <span className="muted">taken</span>
            </span>
          </div>
        );
      })}
    </div>
  );
}
