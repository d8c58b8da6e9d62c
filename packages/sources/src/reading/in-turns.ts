import { setImmediate } from 'node:timers/promises';

const turnMs = 2;

/** Gives the items, and lets the event loop answer requests whenever the work on them has taken a few milliseconds. */
export async function* inTurns<T>(items: Iterable<T> | AsyncIterable<T>): AsyncGenerator<T> {
  let since = performance.now();
  for await (const item of items) {
    yield item;
    if (performance.now() - since < turnMs) continue;
    await setImmediate();
    since = performance.now();
  }
}
