import { config } from 'zod';

// Otherwise zod tries `new Function`, which the browser reports as a Content-Security-Policy violation.
config({ jitless: true });
