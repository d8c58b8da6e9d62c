import { count, limits } from '@flotilla/core';
import type { RenderContext } from '../reading/context.ts';
import { SourceError } from '../source-error.ts';

/** Ends a render that takes too long. The clock stops during a fetch, which has a limit of its own. */
export async function withTimeLimit<T>(
  context: RenderContext,
  render: (context: RenderContext) => Promise<T>,
): Promise<T> {
  const timeout = new AbortController();
  const expire = () =>
    timeout.abort(
      new SourceError('TimedOut', `The render was ended after ${count(limits.renderMs / 1000, 'second')}.`),
    );
  let leftMs: number = limits.renderMs;
  let since = Date.now();
  let timer = setTimeout(expire, leftMs);
  let pauses = 0;

  function pause() {
    if (pauses++ > 0) return;
    clearTimeout(timer);
    leftMs -= Date.now() - since;
  }

  function resume() {
    if (--pauses > 0) return;
    since = Date.now();
    timer = setTimeout(expire, leftMs);
  }

  const untimed = <Result>(fetching: Promise<Result>) => (pause(), fetching.finally(resume));
  const { fetcher } = context;
  try {
    return await render({
      ...context,
      signal: AbortSignal.any([context.signal, timeout.signal]),
      fetcher: {
        resolve: (reference, signal) => untimed(fetcher.resolve(reference, signal)),
        fetch: (source, signal) => untimed(fetcher.fetch(source, signal)),
      },
    });
  } finally {
    pause();
  }
}
