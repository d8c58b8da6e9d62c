export type { ChartCluster, ClusterRead } from './charts/cluster/chart-cluster.ts';
export type { ChartRender, ChartTarget } from './charts/open-chart.ts';
export type { RenderRecord } from './charts/record.ts';
export type { ValuesText } from './charts/values/values.ts';
export type { Fetcher, Reference, Resolved, Tree } from './fetching/fetcher.ts';
export type { FindProgram } from './programs/find-program.ts';
export type { RenderContext } from './reading/context.ts';
export { openSource, type ChartedSource, type FixedSource, type SourceInput } from './rendering/open-source.ts';
export { SourceError, type SourceFailure } from './source-error.ts';
