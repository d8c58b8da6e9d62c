import type { Draft, Report, TemplateEvent, Work } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { leftMessage } from './left-copies.ts';

export const eventLifeMs = 3600_000;

/** Bounds what a template on a thousand clusters costs. */
const maxPerTemplate = 40;

function eventFor(work: Work, report: Report): Pick<TemplateEvent, 'reason' | 'message'> | undefined {
  const [{ cluster }, { state, message }] = [work, report];
  if (state === 'Applied') return { reason: state, message: `Applied to cluster ${cluster}` };
  if (state === 'Removed') return { reason: state, message: `Removed from cluster ${cluster}` };
  if (state === 'Left') return { reason: state, message: leftMessage(cluster, report) };
  if (state === 'Failed') return { reason: state, message: `Failed on cluster ${cluster}: ${message}` };
  return undefined;
}

/** Records a report as an Event on the Work's template. A repeated message raises the existing Event's count. */
export function recordEvent(draft: Draft, work: Work, report: Report, now: number): void {
  const content = eventFor(work, report);
  if (!content) return;
  const { template, templateUid, cluster } = work;
  const events = draft.find('events', 'template', template);
  const applications = work.tombstone?.applications ?? draft.get('objects', template)?.applications ?? [];
  const same = events.find((event) => event.templateUid === templateUid && event.message === content.message);
  if (same) return void draft.put('events', { ...same, applications, count: same.count + 1, lastAt: now });

  const apiVersion = draft.get('manifests', work.manifestId)?.manifest.apiVersion ?? '';
  draft.put('events', {
    id: uuid(),
    template,
    templateUid,
    apiVersion,
    applications,
    cluster,
    ...content,
    count: 1,
    firstAt: now,
    lastAt: now,
  });
  const newestFirst = events.sort((a, b) => b.version - a.version);
  for (const { id } of newestFirst.slice(maxPerTemplate - 1)) draft.delete('events', id);
}

export function expireEvents(draft: Draft, now: number): void {
  for (const { id, lastAt } of draft.all('events')) if (now - lastAt > eventLifeMs) draft.delete('events', id);
}
