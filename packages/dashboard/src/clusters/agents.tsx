import type { AgentStatus } from '@flotilla/core';
import { ClusterNames } from '../components/lists.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Table } from '../components/table.tsx';
import { Command, Section } from '../components/text.tsx';
import { Ago } from '../components/time.tsx';
import { useLive } from '../hub/live.ts';

function AgentTable({ agents }: { agents: AgentStatus[] }) {
  if (agents.length === 0) {
    return (
      <p className="loading">
        No agent is serving. Start one: <Command>flotilla agent --data-dir DIR</Command>
      </p>
    );
  }
  const columns = ['Agent', 'Mode', 'Serves', 'Busy workers', 'Pending', 'Memory', 'Started'];
  const rows = agents.map(({ name, mode, clusters, load, startedAt }) => ({
    key: `${mode} ${name} ${clusters[0]}`,
    cells: [
      name,
      mode,
      clusters.length > 0 ? <ClusterNames names={clusters} /> : 'standing by',
      `${load.active} of ${load.workers}`,
      load.pending,
      `${Math.round(load.memoryBytes / 2 ** 20)} MiB`,
      <Ago time={startedAt} />,
    ],
  }));
  return <Table label="Agents and their load" columns={columns} rows={rows} first={10} />;
}

/** All agents, or those that serve `cluster`. */
export function Agents({ cluster }: { cluster?: string }) {
  const agents = useLive(['agents'], (hub) => hub.agents(), 4000);
  const isSelected = ({ clusters }: AgentStatus) => cluster === undefined || clusters.includes(cluster);
  return (
    <Section title="Agents">
      <Loaded query={agents}>{(all) => <AgentTable agents={all.filter(isSelected)} />}</Loaded>
    </Section>
  );
}
