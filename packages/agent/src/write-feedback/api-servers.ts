import { stringAt } from '@flotilla/core';
import type { ApiServers } from '@flotilla/store';
import { MemberError } from '../member/connection.ts';
import type { Member } from '../member/member.ts';

/** Cached briefly, since many objects may ask at once, and a busy object asks often. */
const freshForMs = 2000;

const latest = new WeakMap<Member, { readAt: number; servers: Promise<ApiServers> }>();

/** 0 if the start time cannot be read: before Kubernetes 1.30, by a restricted account, or through a strict proxy. */
async function startTime({ connection }: Member): Promise<number> {
  const metrics = await connection.get('/metrics/slis').catch((error: unknown) => {
    if (!(error instanceof MemberError)) throw error;
  });
  return Number(/^process_start_time_seconds (\S+)$/m.exec(stringAt(metrics ?? {}, 'text') ?? '')?.[1]) || 0;
}

async function read(member: Member): Promise<ApiServers> {
  const version = stringAt(await member.connection.get('/version'), 'gitVersion') ?? '';
  return { version, startedAt: await startTime(member) };
}

/**
 * A value that changes when an API server restarts, as it must for a feature gate to change.
 * @param known An earlier result. Several servers may take turns to reply, so the latest start of any is kept.
 */
export async function apiServersOf(member: Member, known: ApiServers | undefined): Promise<ApiServers> {
  let last = latest.get(member);
  if (!last || performance.now() - last.readAt > freshForMs) {
    last = { readAt: performance.now(), servers: read(member) };
    latest.set(member, last);
  }
  const { version, startedAt } = await last.servers;
  return { version, startedAt: Math.max(startedAt, known?.startedAt ?? 0) };
}
