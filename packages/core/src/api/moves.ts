import { z } from 'zod';
import type { ObjectRef } from '../objects/identity.ts';
import { compareText } from '../wording.ts';
import { statusRequestSchema } from './status.ts';

/** How many of a template's replicas a cluster has, or `all` where they are not divided. */
export type Share = number | 'all';

export interface TemplateMove extends ObjectRef {
  changes: { cluster: string; from: Share; to: Share }[];
}

type Shares = readonly { cluster: string; replicas?: number }[];

/** The clusters whose shares differ, in order of name. */
export function shareChanges(before: Shares, after: Shares): TemplateMove['changes'] {
  const sharesOf = (shares: Shares) =>
    new Map<string, Share>(shares.map(({ cluster, replicas }) => [cluster, replicas ?? 'all']));
  const [had, has] = [sharesOf(before), sharesOf(after)];
  return [...new Set([...had.keys(), ...has.keys()])]
    .sort(compareText)
    .map((cluster) => ({ cluster, from: had.get(cluster) ?? 0, to: has.get(cluster) ?? 0 }))
    .filter(({ from, to }) => from !== to);
}

export const rebalanceRequestSchema = statusRequestSchema
  .extend({ all: z.literal(true).optional() })
  .refine(
    ({ objects, app, all }) => (objects !== undefined || app !== undefined) !== (all ?? false),
    'it takes KIND/NAME, --app NAME, or else --all',
  );

export type RebalanceRequest = z.infer<typeof rebalanceRequestSchema>;

export interface RebalanceResult {
  /** How many templates were placed from scratch. */
  rebalanced: number;
  moves: TemplateMove[];
  warnings: string[];
}
