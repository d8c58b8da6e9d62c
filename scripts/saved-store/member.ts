import { listAt, parseJson, stringAt } from '@flotilla/core';

/** The member's identity, the hub's Lease, and all in the story's namespace. */
const wanted = /\/namespaces\/kube-system$|\/leases\/.*flotilla|\/shop(\/|$)/;

/** A member's objects as etcd has them, in base64. Only so can another API server get them with the same UIDs. */
export async function dumpMember(etcdUrl: string, name: string): Promise<{ key: string; value: string }[]> {
  const body = JSON.stringify({ key: btoa(`/${name}/`), range_end: btoa(`/${name}0`) });
  const reply = await fetch(`${etcdUrl}/v3/kv/range`, { method: 'POST', body });
  return listAt(parseJson(await reply.text()), 'kvs')
    .map((row) => ({ key: atob(stringAt(row, 'key') ?? ''), value: stringAt(row, 'value') ?? '' }))
    .filter(({ key }) => wanted.test(key));
}
