import { Loop, messageOf } from '@flotilla/core';
import type { HubStore, Member } from '@flotilla/store';
import type { Logger } from 'pino';
import { expireEvents } from './events.ts';
import { foldReport } from './fold.ts';
import { nextStatus, readiness, saveStatus } from './readiness.ts';

const sweepMs = 2000;
const expiryMs = 60_000;

/** Reports are left to gather, so that they share a commit: briefly, or longer while they pour in. */
const gatherMs = { quiet: 10, busy: 200 };
const busyReports = 4;

/** Folds agents' reports and heartbeats into the catalog. */
export async function startCollector(store: HubStore, log: Logger): Promise<{ stop(): Promise<void> }> {
  const { catalog } = store;
  let lastBusyAt = 0;
  const withNews = new Set<string>();

  const collect = async (member: Member) => {
    const side = store.member(member);
    const [batch, heartbeat] = await Promise.all([side.reports(), side.heartbeat()]);
    if (batch.reports.length >= busyReports) lastBusyAt = Date.now();
    if (batch.more) announce(member.name);
    const isUnknown = heartbeat?.kindsHash !== undefined && !catalog.current.get('discoveries', heartbeat.kindsHash);
    const served = isUnknown ? await side.kinds() : undefined;
    if (batch.reports.length === 0 && !served && !nextStatus(readiness(catalog.current, member.name), heartbeat, 0))
      return;

    await catalog.transact((draft) => {
      if (draft.get('members', member.name)?.id !== member.id) return;
      const now = Date.now();
      for (const { key, report } of batch.reports) foldReport(draft, member.name, key, report, now);
      const last = readiness(draft, member.name);
      const status = nextStatus(last, heartbeat, now);
      if (status ?? served) saveStatus(draft, member.name, status ?? last, served);
    });
    await batch.clear();
  };

  const onError = (error: unknown) => log.warn(`Cannot collect status: ${messageOf(error)}`);
  const collectNews = async () => {
    const members = [...withNews].flatMap((name) => catalog.current.get('members', name) ?? []);
    withNews.clear();
    await Promise.all(members.map((member) => collect(member).catch(onError)));
  };
  const collector = new Loop(collectNews, { onError });
  const announce = (cluster: string) => {
    withNews.add(cluster);
    collector.wake(Date.now() - lastBusyAt < gatherMs.busy ? gatherMs.busy : gatherMs.quiet);
  };

  // A missing heartbeat is announced by nobody, and neither is a Redis that was emptied.
  const sweep = async () => {
    await catalog.refresh();
    for (const { name } of catalog.current.all('members')) announce(name);
  };
  const loops = [
    collector,
    new Loop(sweep, { everyMs: sweepMs, onError }),
    new Loop(() => catalog.transact((draft) => expireEvents(draft, Date.now())), { everyMs: expiryMs, onError }),
  ];
  await store.onAnnouncement(({ name }) => announce(name));
  for (const loop of loops) loop.wake();
  return {
    stop: async () => {
      await Promise.all(loops.map((loop) => loop.stop()));
    },
  };
}
