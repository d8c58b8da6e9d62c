import { isJsonObject, listAt, mapAt, omit, type Resource } from '@flotilla/core';
import { fencedCreate } from '../fencing/fence.ts';
import { hasStatus } from '../member/connection.ts';
import type { Step } from './step.ts';

function withoutAllocations(service: Resource): Resource {
  const ports = listAt(service.spec, 'ports').map((port) => (isJsonObject(port) ? omit(port, ['nodePort']) : port));
  const spec = omit(mapAt(service.spec), ['clusterIP', 'clusterIPs', 'healthCheckNodePort']);
  return { ...service, spec: { ...spec, ports } };
}

/**
 * A member allocates a new Service's ports and addresses before it validates the rest. If they are taken, the hub
 * removes the outgoing Service that has them. So this checks by a dry run whether the new Service would fail even then.
 * @returns That second error if there is one, and otherwise the original.
 */
export async function refusalBeyondAllocation(
  { member, ref, live }: Step,
  { error, path, desired }: { error: unknown; path: string; desired: Resource },
): Promise<unknown> {
  if (live || ref.kind !== 'Service' || !hasStatus(error, 422) || !error.message.includes('is already allocated'))
    return error;
  const request = fencedCreate(path, withoutAllocations(desired));
  return member.connection.send({ ...request, query: { ...request.query, dryRun: 'All' } }).then(
    () => error,
    (deeper: unknown) => deeper,
  );
}
