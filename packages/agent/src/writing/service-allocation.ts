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
 * A member allocates a new Service's ports and addresses before it validates the rest. The hub removes an outgoing
 * Service that has them, so this finds out by a dry run whether the new one would be refused even then.
 * @returns That refusal if there is one, and otherwise the first.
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
