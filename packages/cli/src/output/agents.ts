import { age, Fault, formatYaml, type AgentStatus } from '@flotilla/core';
import { printStderr, print, printJson, table } from './print.ts';

function agentLines(agents: AgentStatus[]): string[] {
  return table([
    ['NAME', 'MODE', 'CLUSTERS', 'ACTIVE', 'PENDING', 'HANDLED', 'MEMORY', 'AGE'],
    ...agents.map(({ name, mode, clusters, load, startedAt }) => [
      name,
      mode,
      clusters.join(',') || '-',
      `${load.active}/${load.workers}`,
      String(load.pending),
      String(load.handled),
      `${Math.round(load.memoryBytes / 2 ** 20)}Mi`,
      age(startedAt),
    ]),
  ]);
}

export function printAgents(all: AgentStatus[], names: string[], output: string | undefined): void {
  const items = all.filter(({ name }) => names.length === 0 || names.includes(name));
  const missing = names.find((name) => !items.some((item) => item.name === name));
  if (missing) throw new Fault('NotFound', `No agent named ${missing} is running.`);
  if (output === 'json') printJson({ items });
  else if (output === 'yaml') process.stdout.write(formatYaml({ items: items.map((item) => ({ ...item })) }));
  else if (items.length === 0) printStderr('No agents are running.');
  else print((output === 'name' ? items.map(({ name }) => name) : agentLines(items)).join('\n'));
}
