import { arithmetic, replicasText, type Division } from './division.ts';
import { webster, type Recipient } from './webster.ts';

export interface Weighted extends Recipient {
  /** Zero if `staticWeightList` does not name the cluster. */
  weight: number;
}

/** Ignores where replicas are now. If no cluster has a weight, all weigh the same. */
export function divideByWeight(total: number, clusters: readonly Weighted[]): Division {
  const weighted = clusters.filter(({ weight }) => weight > 0);
  const isEven = weighted.length === 0;
  const all = webster(total, isEven ? clusters : weighted, ({ weight }) => weight || 1);
  const shares = new Map<string, number>();
  for (const { recipient, replicas } of all) if (replicas > 0 || total === 0) shares.set(recipient.name, replicas);
  return {
    shares,
    clause(cluster) {
      const share = all.find(({ recipient }) => recipient.name === cluster);
      if (!share) return 'staticWeightList gives it no weight';
      const weight = isEven ? 'an equal weight' : `weight ${share.weight}`;
      if (!shares.has(cluster)) return `with ${weight}, its share of ${replicasText(total)} rounds to zero`;
      return `${weight} gives it ${share.replicas} of ${replicasText(total)}`;
    },
    steps: () => [
      `${replicasText(total)} divided ${isEven ? 'equally, since no eligible cluster has a weight' : 'by static weight'}:`,
      ...arithmetic(all),
    ],
  };
}
