export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

/** Exact only for an odd number of values. */
export function median(values: number[]): number {
  return percentile(values, 0.5);
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function rounded(value: number): number {
  return Number(value.toFixed(2));
}

/** Prints a figure beside its target. Returns that line if the target is missed. */
export function atMost(target: number, figure: number, unit: string, what: string): string[] {
  const line = `${what}: ${rounded(figure)} ${unit} (target ${target})`;
  console.log(`  ${line}`);
  return figure <= target ? [] : [line];
}

export async function secondsFor(action: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await action();
  return (performance.now() - start) / 1000;
}
