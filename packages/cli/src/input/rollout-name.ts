import { Fault, hubKinds } from '@flotilla/core';

const kinds = [hubKinds.rolloutPolicy, hubKinds.clusterRolloutPolicy];

/** Reads `NAME`, `KIND/NAME` or `KIND NAME`, where the kind is one of the two rollout policies. */
export function parseRolloutName(words: readonly string[], namespace: string): { name: string; namespace: string } {
  const [name, word = hubKinds.rolloutPolicy.plural, ...more] = words.flatMap((one) => one.split('/')).reverse();
  const [spelling] = word.toLowerCase().split('.');
  const kind = kinds.find(({ kind, plural, shortNames }) =>
    [kind.toLowerCase(), plural, ...shortNames].some((known) => known === spelling),
  );
  if (name && kind && more.length === 0) return { name, namespace: kind.namespaced ? namespace : '' };
  throw new Fault(
    'BadRequest',
    `${words.join(' ')} does not name one rollout policy. Write NAME, rolloutpolicy/NAME or clusterrolloutpolicy/NAME; see flotilla get rolloutpolicies -A.`,
  );
}
