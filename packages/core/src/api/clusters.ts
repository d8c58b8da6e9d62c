import { z } from 'zod';
import type { ObjectRef } from '../objects/identity.ts';
import { clusterName, dnsLabel, dnsSubdomain, labelKey, labelValue } from '../objects/names.ts';
import { clusterSpecSchema } from '../policies/cluster-schema.ts';
import { confirmationSchema, type Preview } from './confirmations.ts';
import type { ObjectRemoval } from './removals.ts';

const proxyUrl = z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' });

/** How to reach a member. Every field is inline, so it can neither read a file nor run a command on the hub. */
export const memberAccessSchema = z.strictObject({
  server: z.url({ protocol: /^https$/, error: 'must be an https:// URL' }),
  /** PEM. The system's authorities if absent. */
  certificateAuthority: z.string().optional(),
  tlsServerName: z.string().optional(),
  insecureSkipTlsVerify: z.boolean().optional(),
  /** In place of an authority: the SHA-256 fingerprints of the only certificates to which the token is sent. */
  pinnedCertificates: z
    .array(z.string().regex(/^[0-9A-F]{2}(:[0-9A-F]{2}){31}$/, 'must be a SHA-256 fingerprint, as openssl prints it'))
    .min(1)
    .optional(),
  proxyUrl: proxyUrl.optional(),
  /** The HTTPS_PROXY of the join. An agent uses it if it has none of its own. */
  joinedThroughProxy: proxyUrl.optional(),
  token: z.string().regex(/^[!-~]+$/, 'must be a bearer token'),
  /** Writes and watches are limited to these namespaces. Absent for the whole cluster. */
  namespaces: z.array(dnsLabel()).min(1).optional(),
  /** The token's service account, if the user supplied it. The hub neither creates nor removes such an account. */
  account: z.strictObject({ namespace: dnsLabel(), name: dnsSubdomain }).optional(),
  /** The namespace of the hub's own account, if the account has cluster-wide rights and is not in kube-system. */
  accountNamespace: dnsLabel().optional(),
});

export type MemberAccess = z.infer<typeof memberAccessSchema>;

export type MemberRights = Pick<MemberAccess, 'namespaces' | 'account' | 'accountNamespace'>;

/** The part of a join that can be checked before anything is created on the member. */
export const joinCheckSchema = z.strictObject({
  name: clusterName,
  /** The UID of the member's kube-system namespace, which tells one cluster from another. */
  clusterUid: z.string().min(1),
  labels: z.record(labelKey, labelValue).optional(),
  annotations: z.record(labelKey, z.string()).optional(),
  spec: clusterSpecSchema.optional(),
  cordoned: z.boolean().optional(),
  /** Reassign an existing member's name to this cluster. */
  replace: z.boolean().optional(),
});

export const joinRequestSchema = joinCheckSchema.extend({ access: memberAccessSchema });

export type JoinCheck = z.infer<typeof joinCheckSchema>;
export type JoinRequest = z.infer<typeof joinRequestSchema>;

export interface HubIdentity {
  name: string;
  /** Distinguishes two hubs with the same name. It reveals nothing about the key. */
  keyId: string;
}

export const scaleRequestSchema = z.strictObject({
  /** `auto` lets the number follow the cluster's latency again. */
  workers: z
    .union(
      [z.int().min(1, 'must be at least 1').max(256, 'must be at most 256'), z.literal('auto')],
      'must be a whole number or auto',
    )
    .optional(),
  /** Requests per second; 0 lifts the limit. */
  qps: z.number().min(0, 'must not be negative').optional(),
});

export type ScaleRequest = z.infer<typeof scaleRequestSchema>;

/** A cluster's limits as they are stored. */
export interface ScaleSettings {
  /** Absent unless the user has set it. The agent then goes by the cluster's latency. */
  workers?: number;
  qps: number;
}

/** A cluster's limits as the API shows them. */
export interface Scale {
  workers: number;
  /** The user has set `workers`. Otherwise it is the default, and a distant cluster gets more. */
  workersFixed?: true;
  qps: number;
}

export const unjoinRequestSchema = confirmationSchema.extend({
  purge: z.boolean().optional(),
  /** Remove data-bearing objects too, whichever they are. Without this or `shown`, the hub refuses to. */
  confirmed: z.boolean().optional(),
  timeoutSeconds: z.number().positive().max(3600).optional(),
});

export type UnjoinRequest = z.infer<typeof unjoinRequestSchema>;

export interface UnjoinPlan extends Preview {
  /** Data-bearing objects first. The guards on the member may still keep one. */
  removals: ObjectRemoval[];
  /** What stays on the cluster, each with a clause that can follow "because". */
  kept: (ObjectRef & { reason: string })[];
}

export interface UnjoinResult {
  /** How many objects a purge removed. */
  removed: number;
  /** How many objects stay on the cluster because no purge was asked for. */
  kept: number;
  /** How many of the kept objects still have the hub's marks, because the cluster did not answer. */
  stillMarked: number;
  /** The objects that should have been removed, and were not. */
  left: { object: string; reason: string }[];
}
