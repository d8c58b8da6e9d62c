import { omitAt } from '@flotilla/core';
import { create, nothing, type Strategy } from './strategy.ts';

/** Replaces the whole object, with what others and the server have added carried over. */
export const update: Strategy = {
  maintains: 'manifest',
  inferKeys: false,
  whenAbsent: create,
  whenPresent: ({ merged, differences }) =>
    differences.length === 0 ? nothing : { type: 'replace', body: omitAt(merged, ['metadata'], ['managedFields']) },
};
