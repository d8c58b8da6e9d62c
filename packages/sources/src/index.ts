export type { Fetcher, Reference, Resolved, Tree } from './fetching/fetcher.ts';
export type { FindProgram } from './programs/find-program.ts';
export { SourceError, type SourceFailure } from './source-error.ts';
