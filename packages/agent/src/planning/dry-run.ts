import { assessHealth, isUnreachable, keyOf, notChecked, messageOf, refOf, splitApiVersion } from '@flotilla/core';
import type { AgentSide, Answer, Question, DryRunResult, ReleasedWork } from '@flotilla/store';
import { Executor, type Ledger, type Lookout } from '../executor/executor.ts';
import { locate } from '../member/target.ts';
import type { Inspector } from '../health/inspector.ts';
import type { Member } from '../member/member.ts';
import { DryRun } from './dry-run-connection.ts';
import { interpret } from './interpret.ts';

const width = 8;

/** A rehearsal starts no watch and teaches none, so it reads what it needs. */
const blind: Lookout = {
  look: () => undefined,
  versionOf: () => undefined,
  follow: async () => false,
  covers: () => false,
  refusal: () => undefined,
  forget: () => {},
  learn: () => {},
};

/** A plan tells nothing of health, so it reads no pods and runs no rules. */
const glance: Pick<Inspector, 'inspect' | 'forget'> = {
  inspect: async ({ kind, live }) => ({ health: assessHealth(kind, live), source: 'BuiltIn' }),
  forget: () => {},
};

/** Has the executor carry out a Work that is not released. It goes by the real record, and saves nothing. */
async function rehearse(member: Member, side: AgentSide, work: ReleasedWork, dryRun: DryRun): Promise<DryRunResult> {
  const ref = refOf(work.manifest);
  const { record } = await side.load(keyOf(ref));
  const ledger: Ledger = {
    load: async () => ({ work, record: { ...record, failures: undefined }, isDue: true }),
    recordAttempt: async () => {},
    saveResult: async () => {},
  };
  const executor = new Executor({ ...member, connection: dryRun }, ledger, blind, glance);
  const { report } = await executor.reconcile(keyOf(ref));
  if (!report) throw new Error('The dry run came to no conclusion');
  if (report.reason === 'Unreachable') return { check: notChecked('Unreachable', report.message) };

  const version = work.tombstone ? undefined : splitApiVersion(work.manifest.apiVersion).version;
  const target = await locate(member.discovery, ref, version);
  return interpret({
    hubName: member.hubName,
    work,
    outcome: report,
    deeds: ('path' in target && dryRun.deeds.get(target.path)) || [],
    seen: dryRun.seen,
    lacksNamespace: dryRun.createdNamespace(ref.namespace),
  });
}

/** Rehearses the Works in order, several at a time, until the time is up or the member stops answering. */
export async function rehearseAll(
  member: Member,
  side: AgentSide,
  { works, deletedUids, beginWithinMs, requestTimeoutMs }: Question<'dryRun'>,
): Promise<Answer<'dryRun'>> {
  const quiet = { ...member, log: member.log.child({}, { level: 'silent' }) };
  const deleted = new Set(deletedUids);
  const deadline = performance.now() + beginWithinMs;
  const remaining = works.entries();
  const results: DryRunResult[] = [];
  let isDown = false;
  const takeTurns = async () => {
    for (const [index, work] of remaining) {
      const dryRun = new DryRun(member.connection, requestTimeoutMs, deleted);
      const rehearsal = await rehearse(quiet, side, work, dryRun).catch((error: unknown) => ({
        check: notChecked('Unreachable', messageOf(error)),
      }));
      results[index] = rehearsal;
      isDown ||= isUnreachable(rehearsal.check);
      if (isDown || performance.now() > deadline) return;
    }
  };
  await Promise.all(Array.from({ length: width }, takeTurns));
  return { results };
}
