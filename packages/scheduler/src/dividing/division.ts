import { count } from '@flotilla/core';
import { sum, type Recipient, type Share } from './webster.ts';

/** How many replicas each cluster gets. The explanations are built only on request. */
export interface Division {
  /** By cluster. A cluster whose share is zero is left out, unless the total is zero. */
  shares: Map<string, number>;
  /** Why a cluster that took part has its share, or has none. */
  clause(cluster: string): string;
  steps(): string[];
}

export function replicasText(amount: number): string {
  return count(amount, 'replica');
}

/** A line for each cluster, such as `  east: 10 × 7/13 = 5.38, rounded to 5`. */
export function arithmetic(shares: readonly Share<Recipient>[]): string[] {
  const total = sum(shares, ({ replicas }) => replicas);
  const allWeight = shares.reduce((all, { weight }) => all + BigInt(weight), 0n);
  return shares.map(({ recipient, weight, replicas }) => {
    const quota = Number(((total * weight) / Number(allWeight)).toFixed(2));
    const line = `  ${recipient.name}: ${total} × ${weight}/${allWeight} = ${quota}`;
    if (quota === replicas) return line;
    const isTied = shares.some((other) => other.weight === weight && other.replicas !== replicas);
    if (isTied) return `${line}, rounded to ${replicas} by lot among equals`;
    return `${line}, rounded to ${replicas}${Math.round(quota) === replicas ? '' : ` so that the sum is ${total}`}`;
  });
}
