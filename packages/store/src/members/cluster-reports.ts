import type { ObjectKey } from '@flotilla/core';
import type { Redis } from 'ioredis';
import type { ReportSource } from '../catalog/report-loader.ts';
import type { Codec } from '../codec.ts';
import type { Report } from '../messages/report.ts';
import { chunks } from '../redis/pipelines.ts';
import { parseUntrusted, shapes } from './agent-input.ts';
import { markCollected } from './scripts/mark-collected.ts';
import { unlessWrongType } from './wrong-type.ts';

export interface ReportBatch {
  reports: Map<ObjectKey, Report>;
  /** More reports may be waiting. */
  more: boolean;
  /** Call this once the catalog has taken the reports, with a version at which it has. */
  markCollected(version: number): Promise<void>;
}

const reportsPerBatch = 1000;

/** The hub's end of one cluster's reports. A report stays in the cluster's keys until the next replaces it, or its Work ends. */
export class ClusterReports implements ReportSource {
  constructor(
    private readonly redis: Redis,
    private readonly codec: Codec,
    private readonly keys: { reports: string; collected: string },
  ) {}

  /** The reports that the leader has yet to collect. */
  async uncollected(): Promise<ReportBatch> {
    const keys = await this.#keysFrom('+inf', reportsPerBatch);
    const texts = await this.#texts(keys);
    const mark = async (version: number) => {
      const { reports, collected } = this.keys;
      if (keys.length > 0) await markCollected(this.redis, [reports, collected], [version, ...texts.flat()]);
    };
    return { reports: this.#parse(texts), more: keys.length === reportsPerBatch, markCollected: mark };
  }

  keysAfter(version: number): Promise<ObjectKey[]> {
    return this.#keysFrom(`(${version}`, -1);
  }

  async read(keys: readonly ObjectKey[]): Promise<Map<ObjectKey, Report>> {
    const reports = new Map<ObjectKey, Report>();
    for (const some of chunks(keys, reportsPerBatch)) this.#parse(await this.#texts(some), reports);
    return reports;
  }

  async #keysFrom(score: string, limit: number): Promise<ObjectKey[]> {
    const read = (key: string) => this.redis.zrangebyscore(key, score, '+inf', 'LIMIT', 0, limit);
    return (await unlessWrongType(this.redis, this.keys.collected, read)) ?? [];
  }

  async #texts(keys: ObjectKey[]): Promise<[ObjectKey, string][]> {
    if (keys.length === 0) return [];
    const texts = await unlessWrongType(this.redis, this.keys.reports, (key) => this.redis.hmget(key, ...keys));
    return keys.map((key, at) => [key, texts?.[at] ?? '']);
  }

  #parse(texts: readonly [ObjectKey, string][], reports = new Map<ObjectKey, Report>()): Map<ObjectKey, Report> {
    for (const [key, text] of texts) {
      const report = text && parseUntrusted<Report>(this.codec, shapes.report, text);
      if (report) reports.set(key, report);
    }
    return reports;
  }
}
