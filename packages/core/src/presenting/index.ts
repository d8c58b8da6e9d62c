/** What the command and the dashboard both show. It is apart from the rest, so that only what shows a diff loads it. */
export * from './diff-lines.ts';
export * from './plan-groups.ts';
export * from './plan-summary.ts';
