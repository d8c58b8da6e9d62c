import { fileURLToPath } from 'node:url';

/** Relative to the bundle, whose files are all in dist/. */
export const dashboardFolder = fileURLToPath(new URL('ui', import.meta.url));
