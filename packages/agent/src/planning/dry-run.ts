import { assessHealth, isUnreachable, keyOf, notChecked, messageOf, refOf, splitApiVersion } from '@flotilla/core';
import type { AgentSide, Answer, Question, DryRunResult, ReleasedWork } from '@flotilla/store';
import { Executor, type ExecutorStore, type WatchCache } from '../executor/executor.ts';
import type { Inspector } from '../health/inspector.ts';
import type { Member } from '../member/member.ts';
import { locate } from '../member/target.ts';
import { DryRunConnection } from './dry-run-connection.ts';
import { interpret } from './interpret.ts';

const concurrency = 8;

/** A dry run neither starts nor updates a watch, so it reads what it needs. */
const noCache: WatchCache = {
  get: () => undefined,
  versionOf: () => undefined,
  follow: async () => false,
  covers: () => false,
  refusal: () => undefined,
  forget: () => {},
  update: () => {},
};

/** A plan does not report health, so it reads no pods and runs no health rules. */
const builtInHealthOnly: Pick<Inspector, 'inspect' | 'forget'> = {
  inspect: async ({ kind, live }) => ({ health: assessHealth(kind, live), source: 'BuiltIn' }),
  forget: () => {},
};

/** Runs the real executor on an unreleased Work, with the object's real record. Saves nothing. */
async function dryRunWork(
  member: Member,
  side: AgentSide,
  work: ReleasedWork,
  dryRun: DryRunConnection,
): Promise<DryRunResult> {
  const ref = refOf(work.manifest);
  const { record } = await side.load(keyOf(ref));
  const store: ExecutorStore = {
    load: async () => ({ work, record: { ...record, failures: undefined } }),
    recordAttempt: async () => {},
    saveResult: async () => {},
  };
  const executor = new Executor({ ...member, connection: dryRun }, store, noCache, builtInHealthOnly);
  const { report } = await executor.reconcile(keyOf(ref));
  if (!report) throw new Error('The dry run came to no conclusion');
  if (report.reason === 'Unreachable') return { check: notChecked('Unreachable', report.message) };

  const version = work.tombstone ? undefined : splitApiVersion(work.manifest.apiVersion).version;
  const target = await locate(member.discovery, ref, version);
  return interpret({
    hubName: member.hubName,
    work,
    outcome: report,
    writes: ('path' in target && dryRun.writes.get(target.path)) || [],
    seen: dryRun.seen,
    lacksNamespace: dryRun.createdNamespace(ref.namespace),
  });
}

/** Dry-runs the Works in order, several at a time, until the deadline or until the member stops answering. */
export async function dryRunWorks(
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
  const runWorker = async () => {
    for (const [index, work] of remaining) {
      const dryRun = new DryRunConnection(member.connection, requestTimeoutMs, deleted);
      const result = await dryRunWork(quiet, side, work, dryRun).catch((error: unknown) => ({
        check: notChecked('Unreachable', messageOf(error)),
      }));
      results[index] = result;
      isDown ||= isUnreachable(result.check);
      if (isDown || performance.now() > deadline) return;
    }
  };
  await Promise.all(Array.from({ length: concurrency }, runWorker));
  return { results };
}
