import { describeKey, someOf, type ObjectKey } from '@flotilla/core';
import { withOwnReport, type Reader, type Report, type Work } from '@flotilla/store';
import { currentReport, isApplied, verdictOn } from '../works/health.ts';
import { blockersOf, isConflict } from './conflicts.ts';

/**
 * Turns a refusal into a wait if its only cause is an object that is being removed. After that object is gone, the Work
 * gets one more try, since a quota or a webhook may take a moment to notice.
 */
export function withBlockers(reader: Reader, work: Work, report: Report): { report: Report; blockedBy?: ObjectKey[] } {
  if (report.generation !== work.generation) return { report, blockedBy: work.blockedBy };
  const isRefused = report.state === 'Failed';
  const message = isRefused ? report.message : (report.observed?.health.reason ?? '');
  const found = blockersOf(reader, work, message);
  const blockedBy = found.length > 0 ? found : undefined;
  const awaited = isRefused && isConflict(message) ? (blockedBy ?? work.blockedBy) : undefined;
  if (!awaited) return { report, blockedBy };
  const waiting = `It takes the place of ${someOf(awaited.map(describeKey))}, which has to go first: ${message}`;
  return { report: { ...report, state: 'Waiting', reason: 'PlaceTaken', message: waiting }, blockedBy };
}

/** The Works that were refused before their blocker's removal was requested. Helm and kubectl delete last. */
export function withLateBlockers(reader: Reader, clusters: Iterable<string>): Work[] {
  return [...clusters]
    .flatMap((cluster) => reader.find('works', 'cluster', cluster))
    .flatMap((work) => {
      const report = work.blockedBy ? undefined : currentReport(work);
      const found = report && withBlockers(reader, work, report);
      return found?.blockedBy ? withOwnReport({ ...work, ...found }) : [];
    });
}

/** The Works that this removed Work blocked, each with a new generation so that the agent retries it at once. */
export function unblockedBy(reader: Reader, { cluster, template }: Work): Work[] {
  return reader
    .find('works', 'blockedBy', template)
    .filter((work) => work.cluster === cluster && !isApplied(work))
    .map((work) => ({ ...work, generation: work.generation + 1 }));
}

/**
 * The dependencies of earlier content are released once the new content is healthy or, if the Work has never been
 * healthy, once it is applied.
 */
export function remainingDependencies(work: Work): Work['dependencies'] {
  const { dependencies, everHealthy } = work;
  const letsGo = dependencies?.former && (verdictOn(work).state === 'Healthy' || (isApplied(work) && !everHealthy));
  return letsGo ? { ...dependencies, former: undefined } : dependencies;
}
