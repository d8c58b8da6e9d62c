export { startFleet, type Fleet } from './clusters/fleet.ts';
export type { LocalCluster } from './clusters/cluster.ts';
export { Child } from './processes/child.ts';
export { freePort } from './processes/free-port.ts';
export { installOnce } from './programs/cache.ts';
export { findInstaller, installFromConda } from './programs/conda.ts';
export { findOnPath } from './programs/find-on-path.ts';
export { findPrograms, type Program } from './programs/find-programs.ts';
export { runWorkloads } from './workloads/run-workloads.ts';
