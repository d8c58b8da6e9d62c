import { parseQuantity } from '../fields/quantity.ts';
import type { JsonObject } from '../json/value.ts';
import { compareText } from '../wording.ts';

/** Resource amounts by name, in kube-scheduler's units: thousandths for CPU, and whole units for all others. */
export type Amounts = ReadonlyMap<string, number>;

const billionthsPerUnit = (resource: string) => (resource === 'cpu' ? 1_000_000n : 1_000_000_000n);

/** Reads a Kubernetes ResourceList. An invalid quantity is skipped, and left for the member to refuse by name. */
export function readAmounts(list: JsonObject): Amounts {
  return new Map(
    Object.entries(list).flatMap(([resource, quantity]) => {
      const billionths = typeof quantity === 'object' ? undefined : parseQuantity(String(quantity));
      if (billionths === undefined || billionths < 0n) return [];
      const unit = billionthsPerUnit(resource);
      return [[resource, Math.min(Number((billionths + unit - 1n) / unit), Number.MAX_SAFE_INTEGER)]];
    }),
  );
}

/** As a Kubernetes ResourceList, in order of name. */
export function writeAmounts(amounts: Amounts): Record<string, string> {
  const sorted = [...amounts].sort(([a], [b]) => compareText(a, b));
  return Object.fromEntries(sorted.map(([resource, amount]) => [resource, quantityOf(resource, amount)]));
}

function quantityOf(resource: string, amount: number): string {
  if (resource === 'cpu') return amount % 1000 === 0 ? `${amount / 1000}` : `${amount}m`;
  const isBytes = /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);
  const power = isBytes && amount > 0 ? ([4, 3, 2, 1].find((each) => amount % 1024 ** each === 0) ?? 0) : 0;
  return `${BigInt(amount / 1024 ** power)}${['', 'Ki', 'Mi', 'Gi', 'Ti'][power]}`;
}

function combine(all: readonly Amounts[], join: (left: number, right: number) => number): Amounts {
  const result = new Map<string, number>();
  for (const amounts of all)
    for (const [resource, amount] of amounts) result.set(resource, join(result.get(resource) ?? 0, amount));
  return result;
}

export function sumOfAmounts(all: readonly Amounts[]): Amounts {
  return combine(all, (left, right) => left + right);
}

export function peakOfAmounts(all: readonly Amounts[]): Amounts {
  return combine(all, Math.max);
}

/** `had` minus `times` × `taken`. Resources that are used up are omitted. */
export function amountsLeft(had: Amounts, taken: Amounts, times = 1): Amounts {
  const left = [...had].map(([resource, amount]) => [resource, amount - times * (taken.get(resource) ?? 0)] as const);
  return new Map(left.filter(([, amount]) => amount > 0));
}

/** How many times `requests` fits into the free amounts. */
export function timesThatFit(requests: Amounts, freeOf: (resource: string) => number | undefined): number {
  let times = Infinity;
  for (const [resource, amount] of requests)
    if (amount > 0) times = Math.min(times, Math.floor((freeOf(resource) ?? 0) / amount));
  return times;
}
