import { createInterface } from 'node:readline';
import { request } from 'undici';
import { onTestFinished } from 'vitest';

/** Hands over each event of a collection on a member, beginning with what is there, until the test ends. */
export function watchForTest({ server, token, dispatcher }, path, onEvent) {
  const ending = new AbortController();
  const follow = async () => {
    const options = { dispatcher, headers: { authorization: `Bearer ${token}` }, signal: ending.signal };
    const { body } = await request(`${server}${path}?watch=true`, options);
    for await (const line of createInterface({ input: body })) onEvent(JSON.parse(line));
  };
  const followed = follow().catch((error) => {
    if (!ending.signal.aborted) throw error;
  });
  onTestFinished(() => {
    ending.abort();
    return followed;
  });
}
