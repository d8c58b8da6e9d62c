import table from './built-in.json' with { type: 'json' };
import type { KindInfo } from './kind.ts';

/** What a bare API server stores. `npm run generate:kinds` reads the table from a running one. */
export const builtInKinds: readonly KindInfo[] = table;
