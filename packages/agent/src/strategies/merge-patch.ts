import { mergePatchBetween } from '@flotilla/core';
import { create, nothing, type Strategy } from './strategy.ts';

/** Sends the smallest JSON merge patch. It replaces whole lists, which the fence makes safe. */
export const mergePatch: Strategy = {
  maintains: 'manifest',
  inferKeys: false,
  whenAbsent: create,
  whenPresent: ({ live, merged, differences }) =>
    differences.length === 0 ? nothing : { type: 'patch', format: 'merge', body: mergePatchBetween(live, merged) },
};
