import type { Strategy } from './strategy.ts';

/** Owns the fields that the manifest sets, and leaves the merging to the member. */
export const serverSideApply: Strategy = ({ desired, exists, upToDate }) => {
  if (!exists) return { type: 'create', body: desired };
  return upToDate ? { type: 'nothing' } : { type: 'patch', contentType: 'application/apply-patch+yaml', body: desired };
};
