/** Keeps one copy of what many clusters have in common, for as long as any of them holds it. */
export class SharedValues<Value extends object> {
  readonly #byDigest = new Map<string, WeakRef<Value>>();
  readonly #released = new FinalizationRegistry<string>((digest) => {
    if (!this.#byDigest.get(digest)?.deref()) this.#byDigest.delete(digest);
  });

  /** @param digest A collision-resistant hash of the content, since one member must not choose another's value. */
  get(digest: string, make: () => Value): Value {
    const known = this.#byDigest.get(digest)?.deref();
    if (known) return known;
    const value = make();
    this.#byDigest.set(digest, new WeakRef(value));
    this.#released.register(value, digest);
    return value;
  }
}
