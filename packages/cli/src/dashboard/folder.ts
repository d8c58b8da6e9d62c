import { fileURLToPath } from 'node:url';

/** From the bundle, whose files all lie in dist/. */
export const dashboardFolder = fileURLToPath(new URL('ui', import.meta.url));
