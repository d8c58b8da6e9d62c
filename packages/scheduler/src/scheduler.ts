import { Loop, messageOf } from '@flotilla/core';
import type { Catalog, Change } from '@flotilla/store';
import type { Logger } from 'pino';
import { affectedBy, concernsScheduling, everyTemplate } from './affected.ts';
import { contextFor } from './context.ts';
import { decide } from './decide.ts';

/** After a round with this many changes, more are likely on their way, and are left to gather for the next. */
const busyChanges = 4;
const gatherMs = 100;

/**
 * Keeps bindings and Works in line with templates, policies and clusters. Each round decides all that is affected and
 * commits it as one, so an apply is scheduled as a whole. It starts with every template, so a crash loses nothing.
 */
export function startScheduler(catalog: Catalog, log: Logger): { stop(): Promise<void> } {
  const news: (Change | 'everything')[] = ['everything'];
  let gatherUntil = 0;

  const round = async () => {
    const seen = await catalog.transact(
      (draft) => {
        const context = contextFor(catalog.current);
        const changes = news.filter((item) => item !== 'everything');
        const keys = changes.length < news.length ? everyTemplate(context.reader) : affectedBy(context.reader, changes);
        for (const key of keys) draft.write(decide(context, key).writes);
        return news.length;
      },
      { first: true },
    );
    news.splice(0, seen);
    if (seen >= busyChanges) gatherUntil = Date.now() + gatherMs;
  };

  const loop = new Loop(round, { onError: (error) => log.warn(`Cannot schedule: ${messageOf(error)}`) });
  const tell = (item: Change | 'everything') => {
    news.push(item);
    loop.wake(Math.max(gatherUntil - Date.now(), 0));
  };
  const unsubscribe = catalog.subscribe({
    changed: (changes) => changes.filter(concernsScheduling).forEach(tell),
    reset: () => tell('everything'),
  });
  loop.wake();

  return {
    stop: () => {
      unsubscribe();
      return loop.stop();
    },
  };
}
