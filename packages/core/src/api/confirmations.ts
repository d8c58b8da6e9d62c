import { z } from 'zod';

/** The answer to a dry run. */
export interface Preview {
  /** Identifies what this answer shows. Send it back as `shown` to confirm exactly that. */
  digest: string;
}

/** The part of a request that ties it to a preview. */
export const confirmationSchema = z.strictObject({
  /** The preview's `digest`. The hub answers 409 if the request would now do something else. */
  shown: z.string().min(1, 'must be the digest of a preview').optional(),
});

export type Confirmation = z.infer<typeof confirmationSchema>;
