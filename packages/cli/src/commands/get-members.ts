import type { HubClient } from '@flotilla/client';
import { count, Fault, formatYaml, type LiveList } from '@flotilla/core';
import type { Request } from '../input/names.ts';
import { liveName, liveTable, reasonLines } from '../output/members.ts';
import { complain, say, sayJson } from '../output/print.ts';
import type { Flags } from './get.ts';

type Found = Request & LiveList;

const forms = { json: 'objects', yaml: 'objects', name: 'table', wide: 'wide' } as const;

function print(found: readonly Found[], whole: LiveList, { output, allNamespaces = false }: Flags): void {
  if (output === 'json') return sayJson(whole);
  if (output === 'yaml') {
    const items = whole.items.map((item) => ({ ...item }));
    return void process.stdout.write(formatYaml({ ...whole, items }));
  }
  const kinds = [...new Set(found.map(({ kind }) => kind))];
  const blocks = kinds.flatMap((kind) => {
    const items = found.flatMap((one) => (one.kind === kind ? one.items : []));
    if (items.length === 0) return [];
    if (output === 'name') return items.map((item) => `${item.cluster} ${liveName(kind, item)}`).join('\n');
    const nameOf = kinds.length > 1 ? liveName.bind(null, kind) : undefined;
    return liveTable(items, allNamespaces && kind.namespaced, nameOf).join('\n');
  });
  say(blocks.join(output === 'name' ? '\n' : '\n\n'));
}

/** `get --members`. It prints what it has before it fails for a cluster that did not answer. */
export async function getFromMembers(
  client: HubClient,
  requests: readonly Request[],
  usualNamespace: string,
  flags: Flags,
): Promise<void> {
  const ask = async ({ kind, name }: Request): Promise<Found> => ({
    kind,
    name,
    ...(await client.live({
      group: kind.group,
      kind: kind.kind,
      namespace: flags.allNamespaces || !kind.namespaced ? undefined : (flags.namespace ?? usualNamespace),
      labelSelector: flags.selector,
      fieldSelector: name ? `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` : flags.fieldSelector,
      clusters: flags.cluster,
      as: flags.output ? forms[flags.output] : 'table',
      timeoutSeconds: flags.timeout / 1000,
    })),
  });
  const found = await Promise.all(requests.map(ask));
  const whole: LiveList = {
    items: found.flatMap(({ items }) => items),
    unanswered: found.flatMap(({ unanswered }) => unanswered),
    skipped: found.flatMap(({ skipped }) => skipped),
  };
  print(found, whole, flags);

  for (const line of reasonLines(whole.skipped)) complain(`warning: Skipped ${line}`);
  const silent = new Set(whole.unanswered.map(({ cluster }) => cluster)).size;
  const silence = [`${count(silent, 'cluster')} did not answer:`, ...reasonLines(whole.unanswered)].join('\n  ');
  if (silent > flags.maxUnreachable) throw new Fault('ServiceUnavailable', silence);
  if (silent > 0) complain(`warning: ${silence}`);
  const missing = found.find(({ name, items }) => name && items.length === 0);
  if (missing) throw new Fault('NotFound', `${missing.kind.kind}/${missing.name} not found on the members`);
  if (whole.items.length > 0 || flags.output === 'json' || flags.output === 'yaml') return;
  const isNarrowed = !flags.allNamespaces && requests.some(({ kind }) => kind.namespaced);
  const where = isNarrowed ? ` in namespace ${flags.namespace ?? usualNamespace}; -A looks in all` : '';
  complain(`No resources found on the members${where}.`);
}
