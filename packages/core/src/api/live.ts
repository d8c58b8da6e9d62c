import { z } from 'zod';
import { clusterName, dnsLabel, kindName } from '../objects/names.ts';
import type { Resource } from '../objects/resource.ts';

const selector = z.string().max(4096).optional();

export const liveRequestSchema = z.strictObject({
  group: z.string().max(253),
  kind: kindName,
  /** If absent, every namespace that the caller may read. Ignored for a cluster-scoped kind. */
  namespace: dnsLabel().optional(),
  labelSelector: selector,
  fieldSelector: selector,
  /** Every cluster, if absent. */
  clusters: z.array(clusterName).optional(),
  /** Whole objects, which is the default, or the columns that kubectl would show. */
  as: z.enum(['objects', 'table', 'wide']).optional(),
  timeoutSeconds: z.number().positive().max(300).optional(),
});

export type LiveRequest = z.infer<typeof liveRequestSchema>;

/** One object on a member. The request's `as` decides whether `object` or `cells` is set. */
export interface LiveEntry {
  /** Empty for a cluster-scoped object. */
  namespace: string;
  name: string;
  object?: Resource;
  /** By their columns' headings. */
  cells?: Record<string, string>;
}

export interface LiveList {
  items: (LiveEntry & { cluster: string })[];
  /** Clusters that did not answer, and so may have more objects. */
  unanswered: { cluster: string; reason: string }[];
  /** Clusters that lack the kind, or deny the hub access to the namespace. */
  skipped: { cluster: string; reason: string }[];
}
