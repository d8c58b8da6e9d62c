export { startAgent, type Agent, type AgentOptions } from './agent.ts';
export type { LocalCluster } from './pulling/local-credentials.ts';
export { startPullAgent } from './pulling/pull-agent.ts';
export { accountParts, namespaceManifest } from './joining/account.ts';
export { Candidate, type Grant, type WantedRights } from './joining/candidate.ts';
export { claimsOf, isDueForRenewal } from './joining/claims.ts';
export { serialOf } from './joining/tokens.ts';
export { accountLeftBehind } from './joining/leave.ts';
export { expressionProblems } from './expressions/check.ts';
