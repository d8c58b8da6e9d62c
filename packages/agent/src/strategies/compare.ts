import { fieldOwners, merge, owns } from '@flotilla/core';
import type { Difference, KeyedPath, Resource } from '@flotilla/core';
import type { Versions } from '../ignoring/additions.ts';
import { withLiveValues } from '../ignoring/rules.ts';
import { fieldManager, withMarksOf } from '../member/ownership.ts';
import type { Comparison, Strategy } from './strategy.ts';

export interface ComparisonInput extends Omit<Versions, 'kind'> {
  accepted: readonly Difference[];
  ignored: KeyedPath[];
}

/** Compares a Work with its live object, in the same way for every strategy that writes. */
export function compare({ maintains, inferKeys }: Strategy, input: ComparisonInput): Comparison {
  const { manifest, last, accepted, live, schema, ignored } = input;
  const withIgnoredFields = (desired: Resource) =>
    ignored.length === 0 ? desired : withMarksOf(desired, withLiveValues({ desired, live, schema }, ignored));

  const bare = { apiVersion: manifest.apiVersion, kind: manifest.kind, metadata: { name: manifest.metadata.name } };
  const desired = maintains === 'manifest' ? withIgnoredFields(manifest) : withMarksOf(manifest, bare);
  const earlier = maintains === 'manifest' ? input.earlier : [];
  const isTheirs = (path: KeyedPath) =>
    fieldOwners(live).some((owner) => owner.manager !== fieldManager && owns(owner, path));
  const { object: merged, differences } = merge({ earlier, desired, live, schema, inferKeys, accepted, isTheirs });
  const differsFromLast = () =>
    !last || merge({ desired, live: withIgnoredFields(last), schema, inferKeys }).differences.length > 0;
  return {
    desired,
    live,
    schema,
    merged,
    differences,
    ignored,
    wasAltered: accepted.some(({ actual }) => actual !== undefined),
    setsMore: differences.length === 0 && differsFromLast(),
  };
}
