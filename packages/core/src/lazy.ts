/** A function that computes its value at the first call, and then returns the same one. */
export function lazy<T>(compute: () => T): () => T {
  let value: T | undefined;
  return () => (value ??= compute());
}
