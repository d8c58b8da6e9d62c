import { accountObjects, JoiningCluster, namespaceManifest, type Grant, type WantedRights } from '@flotilla/agent';
import type { HubClient } from '@flotilla/client';
import { dnsLabel, dnsSubdomain, formatYaml, parseAs } from '@flotilla/core';
import { printResult, type OutputFlags } from '../output/print.ts';

export interface RightsFlags {
  namespace?: string[];
  serviceAccount?: string;
  printRbac?: boolean;
}

export function rightsFrom({ namespace, serviceAccount }: RightsFlags): WantedRights {
  const namespaces =
    namespace && [...new Set(namespace)].map((name) => parseAs(dnsLabel(), name, `--namespace ${name}`));
  if (serviceAccount === undefined) return { namespaces };
  const slash = serviceAccount.indexOf('/');
  const account = {
    namespace:
      slash < 0 ? undefined : parseAs(dnsLabel(), serviceAccount.slice(0, slash), "--service-account's namespace"),
    name: parseAs(dnsSubdomain, serviceAccount.slice(slash + 1), "--service-account's name"),
  };
  return { namespaces, account };
}

export function describeGrant({ serviceAccount, bindings, role, namespaces }: Omit<Grant, 'access' | 'left'>): string {
  const where = namespaces ? `in ${namespaces.join(', ')}, and nothing elsewhere` : 'on the cluster';
  if (role)
    return `${bindings.join(' and ')} ${bindings.length > 1 ? 'give' : 'gives'} ${serviceAccount} the role ${role}: it may read, write and delete anything ${where}.`;
  return `The hub uses ${serviceAccount} with the rights that it has${namespaces ? `, ${where}` : ''}. No binding was made.`;
}

/**
 * Prints the objects that a join would create. With --cluster-kubeconfig, it picks a namespace for the account that the
 * cluster allows, and leaves out the namespaces that exist.
 */
export async function printRbac(
  client: HubClient,
  flags: OutputFlags & RightsFlags & { clusterKubeconfig?: string; clusterContext?: string },
): Promise<void> {
  const { namespaces, account } = rightsFrom(flags);
  const hub = await client.identity();
  const { clusterKubeconfig, clusterContext } = flags;
  const member =
    clusterKubeconfig === undefined ? undefined : await JoiningCluster.open(clusterKubeconfig, clusterContext);
  let accountNamespace, missing;
  try {
    accountNamespace =
      account?.namespace ?? namespaces?.[0] ?? (await member?.namespaceForAccount(hub.name)) ?? 'kube-system';
    const needed = [...new Set([accountNamespace, ...(namespaces ?? [])])].filter((name) => name !== 'kube-system');
    missing = (await member?.missingNamespaces(needed)) ?? needed;
  } finally {
    await member?.close();
  }
  const parts = accountObjects(hub, {
    namespaces,
    accountNamespace,
    account: account && { namespace: accountNamespace, name: account.name },
  });
  const caution = '# Leave this out if the namespace exists: applying it can drop labels that an earlier apply set.\n';
  const items = [...missing.map(namespaceManifest), ...parts.map(({ manifest }) => manifest)];
  printResult(flags, { apiVersion: 'v1', kind: 'List', items }, () =>
    items.map((item) => `---\n${item.kind === 'Namespace' ? caution : ''}${formatYaml(item).trimEnd()}`),
  );
}
