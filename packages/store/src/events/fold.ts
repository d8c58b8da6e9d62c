import { v4 as uuid } from 'uuid';
import { eventLifeMs, eventsPerTemplate, isWarning } from './event.ts';
import type { EventChange, Occurrence, TemplateEvent } from './event.ts';

function withinCap(events: TemplateEvent[]): TemplateEvent[] {
  if (events.length <= eventsPerTemplate) return events;
  const counts = new Map<string, number>();
  const fits = (event: TemplateEvent) => {
    const room = `${isWarning(event)} ${event.template}`;
    const count = counts.get(room) ?? 0;
    counts.set(room, count + 1);
    return count < eventsPerTemplate;
  };
  return events.toReversed().filter(fits).reverse();
}

/**
 * Adds occurrences to a group's Events, which are in order of their last occurrence, and drops those that have expired or
 * are over the cap. A repeated message raises the count of its Event.
 * @param version The changes get the resource versions after this one.
 */
export function foldEvents(
  stored: readonly TemplateEvent[],
  occurrences: readonly Occurrence[],
  now: number,
  version: number,
): { events: TemplateEvent[]; changes: EventChange[] } {
  const all = stored.filter(({ lastAt }) => now - lastAt < eventLifeMs);
  for (const one of occurrences) {
    const at = all.findIndex(({ templateUid, message }) => templateUid === one.templateUid && message === one.message);
    const [same] = at < 0 ? [] : all.splice(at, 1);
    const { id = uuid(), count = 0, firstAt = one.lastAt } = same ?? {};
    all.push({ id, count: count + 1, firstAt, version: 0, ...one });
  }

  const events = withinCap(all);
  const changes: EventChange[] = [];
  for (const before of stored)
    if (!events.some(({ id }) => id === before.id)) changes.push({ version: ++version, before });
  for (const after of events.filter((event) => !stored.includes(event))) {
    after.version = ++version;
    changes.push({ version, before: stored.find(({ id }) => id === after.id), after });
  }
  return { events, changes };
}
