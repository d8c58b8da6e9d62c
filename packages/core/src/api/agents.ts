import { z } from 'zod';
import { clusterName } from '../objects/names.ts';
import { joinCheckSchema } from './clusters.ts';
import type { QueueDepth } from './queues.ts';

const amount = z.number().min(0);

/** What an agent process reports about itself at each check-in. */
export const agentPresenceSchema = z.object({
  id: z.string().max(300),
  /** The clusters that the agent may serve. Empty means any. */
  clusters: z.array(z.string()),
  startedAt: amount.max(8e15),
  memoryBytes: amount,
  /** Totals for the clusters served: how many applies may run at once, how many are running, and how many jobs are done. */
  load: z.object({ workers: amount, active: amount, handled: amount }),
});

export type AgentPresence = z.infer<typeof agentPresenceSchema>;
export type Load = AgentPresence['load'];

export interface AgentStatus {
  name: string;
  mode: 'push' | 'pull';
  startedAt: string;
  /** The only clusters that the agent may serve. Absent if it may serve any push cluster. */
  limitedTo?: string[];
  /** The clusters that the agent serves now. */
  clusters: string[];
  /** Totals for `clusters`. `pending` counts the Works in `queue`, with those that wait for a retry. */
  load: { workers: number; active: number; pending: number; handled: number; memoryBytes: number };
  /** The sum over the queues of `clusters`. */
  queue: QueueDepth;
}

export const pullJoinRequestSchema = joinCheckSchema.omit({ clusterUid: true }).extend({
  /** The agent is to lock out another hub of the same name that has joined the cluster. */
  takeOver: z.boolean().optional(),
});

export type PullJoinRequest = z.infer<typeof pullJoinRequestSchema>;

const word = z.string().regex(/^[\w.-]+$/, 'must be as flotilla join wrote it');

/** A pull agent's whole configuration. Its credentials give access to one cluster's data only. */
export const agentConfigSchema = z.strictObject({
  apiVersion: z.literal('flotilla.dev/v1alpha1'),
  kind: z.literal('AgentConfig'),
  cluster: clusterName,
  hub: z.strictObject({
    url: z.url({ protocol: /^https$/, error: 'must be an https:// URL' }),
    /** PEM. The system's authorities if absent. */
    certificateAuthority: z.string().optional(),
    /** The name to look for in the hub's certificate, if not the URL's. */
    tlsServerName: z.string().optional(),
  }),
  redis: z.strictObject({ user: word, password: word }),
  dataKey: z.string().regex(/^[A-Za-z0-9+/]{43}=$/, 'must be 32 bytes in base64'),
});

export type AgentConfig = z.infer<typeof agentConfigSchema>;

/** How a pull agent reaches the hub. It signs in to both paths as its Redis user, by HTTP basic authentication. */
export const pullProtocol = {
  enrolPath: '/flotilla/v1/pull/enrol',
  tunnelPath: '/flotilla/v1/pull/tunnel',
  upgrade: 'flotilla-redis',
  /** Carries the UID of the kube-system namespace of the agent's cluster. */
  clusterHeader: 'flotilla-cluster-uid',
  /** Holds the store format that the agent reads. */
  formatHeader: 'flotilla-store-format',
} as const;

/** The hub's answer to an agent that is on the right cluster. */
export const enrolmentSchema = z.object({
  address: z.object({ name: z.string(), id: z.string() }),
  storeFormat: z.int(),
  hub: z.object({ name: z.string(), keyId: z.string() }),
  dataKeyId: z.string(),
  takeOver: z.boolean(),
});

export type Enrolment = z.infer<typeof enrolmentSchema>;
