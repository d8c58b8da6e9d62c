export async function eachAtOnce<T>(width: number, items: T[], action: (item: T) => Promise<unknown>): Promise<void> {
  const remaining = items.values();
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (const item of remaining) await action(item);
    }),
  );
}
