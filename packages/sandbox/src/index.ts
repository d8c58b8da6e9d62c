export { startFleet, type Fleet, type FleetOptions } from './clusters/fleet.ts';
export type { LocalCluster } from './clusters/cluster.ts';
export { Child } from './processes/child.ts';
export { freePort } from './processes/free-port.ts';
export type { Program } from './programs/catalog.ts';
export { findOnPath } from './programs/find-on-path.ts';
export { findPrograms, type FindOptions } from './programs/find-programs.ts';
export { runWorkloads, type Workloads } from './workloads/run-workloads.ts';
