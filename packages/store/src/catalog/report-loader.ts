import type { ObjectKey } from '@flotilla/core';
import type { Report } from '../messages/report.ts';
import { chunks } from '../redis/pipelines.ts';
import type { Step } from './journal.ts';
import type { MemoryTables } from './memory-tables.ts';
import type { Change, Reader } from './reader.ts';
import { isReportOf, keepsOwnReport, withReport } from './reported-work.ts';
import type { Member } from './rows.ts';
import { workKey, type Stored } from './tables.ts';

/** One cluster's reports, as its keys hold them. */
export interface ReportSource {
  /** Leaves out a key that has no valid report. */
  read(keys: readonly ObjectKey[]): Promise<Map<ObjectKey, Report>>;
  /** The keys whose reports were collected after a version, or are not collected yet. */
  keysAfter(version: number): Promise<ObjectKey[]>;
}

/** By the Work's key. */
export type Reports = ReadonlyMap<string, Report>;

const clustersAtOnce = 50;

/** Undefined if the report does not count. */
function reported(work: Stored<'works'> | undefined, report: Report | undefined, reportVersion: number) {
  if (!work || !report || !isReportOf(work, report) || keepsOwnReport(work, report.generation)) return undefined;
  return Object.assign(withReport(work, report, Date.now()), { reportVersion });
}

/** Reads reports from the clusters' keys for a hub that has not collected them itself: at its start, or as a follower. */
export class ReportLoader {
  constructor(private readonly sourceOf: (member: Member) => ReportSource) {}

  /** Gives every Work in these tables its report. */
  async loadAll(rows: MemoryTables): Promise<void> {
    const load = async (member: Member) => {
      const works = rows.find('works', 'cluster', member.name);
      const reports = await this.sourceOf(member).read(works.map(({ template }) => template));
      for (const work of works) {
        const after = reported(work, reports.get(work.template), work.reportVersion ?? work.version);
        if (after) rows.set('works', workKey(work.cluster, work.template), after);
      }
    };
    for (const members of chunks(rows.all('members'), clustersAtOnce)) await Promise.all(members.map(load));
  }

  /** The reports that the leader collected in these steps, which `reader` has yet to take. Some may be newer still. */
  async loadFor(steps: readonly Step[], reader: Reader): Promise<Reports> {
    const reports = new Map<string, Report>();
    const clusters = new Set(steps.flatMap(({ reported = [] }) => reported));
    if (clusters.size === 0) return reports;
    const written = { works: new Set<string>(), members: new Map<string, Member | undefined>() };
    for (const { table, key, after } of steps.flatMap(({ entries }) => entries)) {
      if (table === 'works') written.works.add(key);
      if (table === 'members') written.members.set(key, after as Member | undefined);
    }
    const load = async (cluster: string) => {
      const member = written.members.get(cluster) ?? reader.get('members', cluster);
      if (!member) return;
      const source = this.sourceOf(member);
      const hasWork = (key: ObjectKey) =>
        written.works.has(workKey(cluster, key)) || reader.get('works', workKey(cluster, key));
      const keys = (await source.keysAfter(reader.version)).filter(hasWork);
      for (const [key, report] of await source.read(keys)) reports.set(workKey(cluster, key), report);
    };
    for (const some of chunks([...clusters], clustersAtOnce)) await Promise.all(some.map(load));
    return reports;
  }
}

/** A commit's changes to rows, and then those that its reports make. */
export function withReports(changes: readonly Change[], reports: Reports, reader: Reader, version: number): Change[] {
  const written = new Map(
    changes.flatMap((change) => (change.table === 'works' && reports.has(change.key) ? [[change.key, change]] : [])),
  );
  const made = [...reports].flatMap(([key, report]): Change<'works'> | [] => {
    const { before, after: work } = written.get(key) ?? {
      before: reader.get('works', key),
      after: reader.get('works', key),
    };
    const after = reported(work, report, version);
    if (!after) written.delete(key);
    return after ? { table: 'works', key, version, before, after } : [];
  });
  return [...changes.filter(({ table, key }) => table !== 'works' || !written.has(key)), ...made];
}
