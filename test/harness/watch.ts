import { createInterface } from 'node:readline';
import { request } from 'undici';
import { onTestFinished } from 'vitest';

/**
 * Watches a collection on a member until the test ends. Returns a growing list of its objects, each as first seen. A
 * concurrent test must pass its context.
 */
export function createdIn({ server, token, dispatcher }, path, context = { onTestFinished }) {
  const created = [];
  const ending = new AbortController();
  const follow = async () => {
    const options = { dispatcher, headers: { authorization: `Bearer ${token}` }, signal: ending.signal };
    // With no version, a server whose cache lags refuses the watch.
    const { body } = await request(`${server}${path}?watch=true&resourceVersion=0`, options);
    for await (const line of createInterface({ input: body })) {
      const { type, object } = JSON.parse(line);
      if (type === 'ERROR') throw new Error(`The watch on ${path} failed: ${object.message}`);
      if (type === 'ADDED') created.push(object);
    }
  };
  const followed = follow().catch((error) => {
    if (!ending.signal.aborted) throw error;
  });
  context.onTestFinished(() => {
    ending.abort();
    return followed;
  });
  return created;
}
