import { z } from 'zod';
import { applicationName } from '../objects/names.ts';
import { confirmationSchema } from './confirmations.ts';

const scopes = {
  app: applicationName.optional(),
  cluster: z.string().optional(),
  /** The fleet's own suspension. */
  all: z.literal(true).optional(),
};

const isOne = (...given: unknown[]) => given.filter((scope) => scope !== undefined).length === 1;

export const suspensionRequestSchema = z
  .strictObject(scopes)
  .refine(({ app, cluster, all }) => isOne(app, cluster, all), 'it takes exactly one of app, cluster and all');

export type SuspensionRequest = z.infer<typeof suspensionRequestSchema>;

export const resumeRequestSchema = confirmationSchema
  .extend({
    ...scopes,
    /** Every suspension: the fleet's, and those of clusters and applications. */
    everything: z.literal(true).optional(),
  })
  .refine(
    ({ app, cluster, all, everything }) => isOne(app, cluster, all, everything),
    'it takes exactly one of app, cluster, all and everything',
  );

export type ResumeRequest = z.infer<typeof resumeRequestSchema>;
