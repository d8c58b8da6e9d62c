/** Output that the command and the dashboard share. A separate entry point, so that only code that shows a diff loads it. */
export * from './diff-lines.ts';
export * from './plan-groups.ts';
export * from './plan-summary.ts';
