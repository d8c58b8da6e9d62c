/** Settles as the promise does, or rejects with the signal's reason if that aborts first. The work goes on. */
export function untilAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal?.reason);
    if (signal?.aborted) onAbort();
    signal?.addEventListener('abort', onAbort);
    void promise.then(resolve, reject).finally(() => signal?.removeEventListener('abort', onAbort));
  });
}
