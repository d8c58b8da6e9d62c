import type { HubClient } from '@flotilla/client';
import { count, Fault, formatYaml, type LiveList } from '@flotilla/core';
import type { ResourceArg } from '../input/names.ts';
import { liveName, liveTable, reasonLines } from '../output/members.ts';
import { printStderr, print, printJson, warn } from '../output/print.ts';
import type { Flags } from './get.ts';

type Found = ResourceArg & LiveList;

const formats = { json: 'objects', yaml: 'objects', name: 'table', wide: 'wide' } as const;

function printFound(found: readonly Found[], combined: LiveList, { output, allNamespaces = false }: Flags): void {
  if (output === 'json') return printJson(combined);
  if (output === 'yaml') {
    const items = combined.items.map((item) => ({ ...item }));
    return void process.stdout.write(formatYaml({ ...combined, items }));
  }
  const kinds = [...new Set(found.map(({ kind }) => kind))];
  const blocks = kinds.flatMap((kind) => {
    const items = found.flatMap((one) => (one.kind === kind ? one.items : []));
    if (items.length === 0) return [];
    if (output === 'name') return items.map((item) => `${item.cluster} ${liveName(kind, item)}`).join('\n');
    const nameOf = kinds.length > 1 ? liveName.bind(null, kind) : undefined;
    return liveTable(items, allNamespaces && kind.namespaced, nameOf).join('\n');
  });
  print(blocks.join(output === 'name' ? '\n' : '\n\n'));
}

/** `get --members`. Prints the results first, and then fails if too many clusters did not answer. */
export async function getFromMembers(
  client: HubClient,
  requests: readonly ResourceArg[],
  defaultNamespace: string,
  flags: Flags,
): Promise<void> {
  const list = async ({ kind, name }: ResourceArg): Promise<Found> => ({
    kind,
    name,
    ...(await client.live({
      group: kind.group,
      kind: kind.kind,
      namespace: flags.allNamespaces || !kind.namespaced ? undefined : (flags.namespace ?? defaultNamespace),
      labelSelector: flags.selector,
      fieldSelector: name ? `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` : flags.fieldSelector,
      clusters: flags.cluster,
      as: flags.output ? formats[flags.output] : 'table',
      timeoutSeconds: flags.timeout / 1000,
    })),
  });
  const found = await Promise.all(requests.map(list));
  const combined: LiveList = {
    items: found.flatMap(({ items }) => items),
    unanswered: found.flatMap(({ unanswered }) => unanswered),
    skipped: found.flatMap(({ skipped }) => skipped),
  };
  printFound(found, combined, flags);

  for (const line of reasonLines(combined.skipped)) warn(`Skipped ${line}`);
  const unanswered = new Set(combined.unanswered.map(({ cluster }) => cluster)).size;
  const details = [`${count(unanswered, 'cluster')} did not answer:`, ...reasonLines(combined.unanswered)].join('\n  ');
  if (unanswered > flags.maxUnreachable) throw new Fault('ServiceUnavailable', details);
  if (unanswered > 0) warn(details);
  const missing = found.find(({ name, items }) => name && items.length === 0);
  if (missing) throw new Fault('NotFound', `${missing.kind.kind}/${missing.name} not found on the members`);
  if (combined.items.length > 0 || flags.output === 'json' || flags.output === 'yaml') return;
  const isNarrowed = !flags.allNamespaces && requests.some(({ kind }) => kind.namespaced);
  const where = isNarrowed ? ` in namespace ${flags.namespace ?? defaultNamespace}; -A looks in all` : '';
  printStderr(`No resources found on the members${where}.`);
}
