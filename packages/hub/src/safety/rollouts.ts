import { describeKey, Fault, hubKinds, isRolloutPolicy, keyOf, refOfKey, someOf } from '@flotilla/core';
import type { ObjectKey, RolloutPolicy, RolloutRequest, RolloutStatus } from '@flotilla/core';
import {
  contextFor,
  decideAll,
  rolloutPolicies,
  rolloutStatus,
  schedule,
  steer,
  templatesBehind,
} from '@flotilla/scheduler';
import { Draft, type Reader } from '@flotilla/store';
import { founder, requireNamespace, requireReach } from '../access/caller.ts';
import { asKnownTo } from '../access/selecting.ts';
import { retryWorks } from '../applications/retry.ts';

const { rolloutPolicy, clusterRolloutPolicy } = hubKinds;

/** The policy of this name in the namespace, else the cluster-wide one. */
function find(reader: Reader, { name, namespace = '' }: RolloutRequest): { key: ObjectKey; policy: RolloutPolicy } {
  for (const key of [
    keyOf({ ...rolloutPolicy, namespace, name }),
    keyOf({ ...clusterRolloutPolicy, namespace: '', name }),
  ]) {
    const policy = reader.get('objects', key)?.body;
    if (policy && isRolloutPolicy(policy)) return { key, policy };
  }
  const known = rolloutPolicies(reader);
  const others =
    known.length > 0 ? `The hub has ${someOf(known.map(({ key }) => describeKey(key)))}.` : 'The hub has none.';
  throw new Fault('NotFound', `There is no rollout policy named ${name}${namespace && ` in ${namespace}`}. ${others}`);
}

/**
 * Tells how a rollout stands, after carrying out the request's order if it has one. The scheduler's work is done first,
 * so that a change which was stored a moment ago counts.
 */
export function rollout(given: Draft, request: RolloutRequest, now: number, caller = founder): RolloutStatus {
  requireNamespace(caller, request.namespace || undefined);
  const draft = request.action === 'status' ? new Draft(given) : given;
  const { key, policy } = find(asKnownTo(draft, caller), request);
  // A cluster-wide rollout can be followed by all whose objects it has.
  if (request.action !== 'status') requireReach(caller, refOfKey(key));
  const templates = templatesBehind(draft, key, draft.get('objects', key));
  decideAll(draft, [key, ...templates], now);
  const current = () => {
    const row = draft.get('rollouts', key);
    if (!row) throw new Error(`${describeKey(key)} was decided, but has no rollout`);
    return row;
  };

  if (request.action !== 'status') {
    const order = new Draft(draft);
    order.write(steer(contextFor(draft, now), policy, current(), request));
    if (request.action === 'resume') retryWorks(order, templates, ['Failed']);
    draft.absorb(order);
    schedule(draft, order.changes(), { now });
  }
  return rolloutStatus(contextFor(draft, now), policy, current());
}
