import { tolerates, type Cluster, type Taint, type Toleration } from '@flotilla/core';

export function untoleratedTaint(tolerations: readonly Toleration[], { spec }: Cluster): Taint | undefined {
  return spec?.taints?.find((taint) => !tolerations.some((toleration) => tolerates(toleration, taint)));
}
