import { config } from 'zod';

// Otherwise zod tries `new Function` as the first schema is built, which the browser reports as a breach of the policy.
config({ jitless: true });
