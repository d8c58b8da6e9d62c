import { join } from 'node:path';
import type { Findings, Folders } from '../cache/entry.ts';
import type { SizeLimit } from '../cache/size.ts';
import { TreeWriter } from './tree-writer.ts';

/** Where an entry of the cache keeps a chart as it was published. */
export const chartArchiveIn = ({ extras }: Folders) => join(extras, 'chart.tgz');

export async function unpackChart(
  folders: Folders,
  what: string,
  limit: SizeLimit,
  signal: AbortSignal,
): Promise<Findings> {
  await new TreeWriter(folders.content, what, limit).unpack(chartArchiveIn(folders), signal, { isChart: true });
  return { isChart: true };
}
