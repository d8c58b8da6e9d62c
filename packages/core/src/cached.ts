interface Cache<K, V> {
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
}

/** The value under this key, which is computed and stored if it is missing. */
export function cached<K, V>(cache: Cache<K, V>, key: K, compute: () => NoInfer<V>): V {
  let value = cache.get(key);
  if (value === undefined) cache.set(key, (value = compute()));
  return value;
}
