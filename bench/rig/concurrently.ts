export async function forEachConcurrently<T>(
  limit: number,
  items: T[],
  action: (item: T) => Promise<unknown>,
): Promise<void> {
  const remaining = items.values();
  await Promise.all(
    Array.from({ length: limit }, async () => {
      for (const item of remaining) await action(item);
    }),
  );
}
