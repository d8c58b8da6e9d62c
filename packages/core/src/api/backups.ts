import { z } from 'zod';
import type { ObjectRef } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';

/** The unencrypted first line of a backup. Each encrypted line after it repeats the header. */
export const backupHeaderSchema = z.object({
  kind: z.literal('FlotillaBackup'),
  /** The store's format when the backup was made. */
  format: z.int(),
  id: z.string(),
  hub: z.string(),
  createdAt: z.iso.datetime(),
  /** Templates and policies. */
  objects: z.int(),
  works: z.int(),
  clusters: z.int(),
});

export type BackupHeader = z.infer<typeof backupHeaderSchema>;

/** How every backup begins, in every format. */
export const backupSignature = '{"kind":"FlotillaBackup"';

export interface RestoreOptions {
  /** Go ahead on a hub that has data. */
  replace?: boolean;
}

export interface RestoreResult {
  backup: BackupHeader;
  /** What the hub had before the restore. Absent if the hub was empty. */
  replaced?: { objects: number; clusters: number };
  /** How many tokens were restored. Always 0 on a hub that has tokens or an audit log of its own. */
  tokens: number;
  /** How many tokens, and how many pull clusters' agents, are refused until an admin confirms them. */
  unconfirmed: { tokens: number; clusters: number };
  /** What the hub had and the backup lacks. It stays on the members, unmanaged. */
  forgotten: { objects: ObjectRef[]; clusters: string[] };
}

export const exportRequestSchema = z.strictObject({
  /** Export the manifests rendered for this cluster, instead of templates and policies. */
  cluster: z.string().optional(),
  includeSecrets: z.boolean().optional(),
});

export type ExportRequest = z.infer<typeof exportRequestSchema>;

export interface ExportResult {
  objects: Resource[];
  /** The Secrets, and the override policies with values for them, that were left out. */
  withheld: ObjectRef[];
}
