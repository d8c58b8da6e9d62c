export { startAgent, type Agent, type AgentOptions } from './agent.ts';
export { Candidate, type Grant } from './joining/candidate.ts';
export { accountLeftBehind } from './joining/leave.ts';
export { expressionProblems } from './expressions/check.ts';
