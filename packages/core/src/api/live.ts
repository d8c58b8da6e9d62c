import { z } from 'zod';
import { clusterName, dnsLabel, kindName } from '../objects/names.ts';
import type { Resource } from '../objects/resource.ts';

const selector = z.string().max(4096).optional();

export const liveRequestSchema = z.strictObject({
  group: z.string().max(253),
  kind: kindName,
  /** All that the caller may read, if absent. A cluster-scoped kind takes no notice of it. */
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

/** One object on a member. It has `object` or `cells`, as was asked. */
export interface LiveEntry {
  /** Empty if it is cluster-scoped. */
  namespace: string;
  name: string;
  object?: Resource;
  /** By their columns' headings. */
  cells?: Record<string, string>;
}

export interface LiveList {
  items: (LiveEntry & { cluster: string })[];
  /** These may have such objects, and did not say. */
  unanswered: { cluster: string; reason: string }[];
  /** These lack the kind, or keep the hub out of that namespace. */
  skipped: { cluster: string; reason: string }[];
}
