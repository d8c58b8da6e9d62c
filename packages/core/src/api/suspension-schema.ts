import { z } from 'zod';
import { applicationName } from './apply.ts';

/** What `suspend` and `resume` act on. */
export const suspensionRequestSchema = z
  .strictObject({
    app: applicationName.optional(),
    cluster: z.string().optional(),
    all: z.literal(true).optional(),
  })
  .refine(
    ({ app, cluster, all }) => [app, cluster, all].filter((scope) => scope !== undefined).length === 1,
    'it takes exactly one of --app NAME, --cluster NAME and --all',
  );

export type SuspensionRequest = z.infer<typeof suspensionRequestSchema>;
