import { compareText, type ObjectKey } from '@flotilla/core';
import type { Target } from '@flotilla/store';
import { hashOf, tieBreakerOf } from './tie-breaker.ts';

export interface Recipient {
  name: string;
  /** See `tieBreakerOf`. */
  tieBreaker: number;
}

export interface Share<P extends Recipient = Recipient> {
  recipient: P;
  weight: number;
  replicas: number;
}

/** A recipient's claim to one more replica, when it has (divisor - 1) / 2 of them. */
interface Claim {
  share: Share;
  divisor: number;
  quotient: number;
}

/** Far above the rounding error of a quota, which is at most 2^31. */
const margin = 1e-3;

export function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

export function byTieBreaker(a: Recipient, b: Recipient): number {
  return a.tieBreaker - b.tieBreaker || compareText(a.name, b.name);
}

/** Quotients that differ as doubles are in their true order. Equal ones are compared exactly, as integers. */
function strongestFirst(a: Claim, b: Claim): number {
  if (a.quotient !== b.quotient) return b.quotient - a.quotient;
  if (a.share.weight === b.share.weight) return byTieBreaker(a.share.recipient, b.share.recipient);
  const excess = BigInt(b.share.weight) * BigInt(a.divisor) - BigInt(a.share.weight) * BigInt(b.divisor);
  return Number(excess) || a.divisor - b.divisor;
}

/**
 * Webster's (Sainte-Laguë) method: each replica goes to the recipient with the highest weight / (2 × replicas + 1). A
 * tie goes to the one with fewer, then by tie-breaker. So a larger total never shrinks a share, and a total within the
 * sum of the weights gives none more than its weight. Weights are integers, and at least one must be positive.
 * Rounding moves each quota by at most half a replica, so only about two claims per recipient need sorting.
 */
export function webster<P extends Recipient>(
  total: number,
  recipients: readonly P[],
  weightOf: (recipient: P) => number,
): Share<P>[] {
  const shares = recipients.map((recipient) => ({ recipient, weight: weightOf(recipient), replicas: 0 }));
  const allWeight = sum(shares, ({ weight }) => weight);
  const slack = shares.length / 2;
  const open: Claim[] = [];
  for (const share of shares) {
    const part = share.weight / allWeight;
    share.replicas = Math.max(0, Math.round((total - slack) * part - margin));
    const most = Math.min(total, Math.round((total + slack) * part + margin));
    for (let divisor = 2 * share.replicas + 1; divisor < 2 * most; divisor += 2) {
      open.push({ share, divisor, quotient: share.weight / divisor });
    }
  }
  const left = total - sum(shares, ({ replicas }) => replicas);
  for (const { share } of open.sort(strongestFirst).slice(0, left)) share.replicas++;
  return shares;
}

/** Divides a total in proportion to the targets' replicas, or equally if all are zero. */
export function rescale(template: ObjectKey, targets: readonly Target[], total: number): Target[] {
  const isEven = targets.every(({ replicas }) => !replicas);
  const seed = hashOf(template);
  const recipients = targets.map(({ cluster: name, replicas = 0 }) => {
    return { name, weight: isEven ? 1 : replicas, tieBreaker: tieBreakerOf(seed, hashOf(name)) };
  });
  const shares = webster(total, recipients, ({ weight }) => weight);
  return shares.map(({ recipient, replicas }) => ({ cluster: recipient.name, replicas }));
}
