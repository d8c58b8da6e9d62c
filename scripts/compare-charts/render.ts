import { realpath } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import { findPrograms } from '@flotilla/sandbox';
import { openSource, type ChartedSource, type RenderContext, type Tree } from '@flotilla/sources';
import type { ChartRelease } from './control.ts';

const noFetching = () => Promise.reject(new Error('Run helm dependency build in the chart first.'));

const context: RenderContext = {
  fetcher: { resolve: noFetching, fetch: noFetching },
  findProgram: async (name) => (await findPrograms([name]))[name],
  ageKeys: () => [],
  redact: false,
  signal: new AbortController().signal,
};

/** Opens the folder as the hub opens a source. No render is shared between two calls. */
export async function openRelease({ folder, name, namespace, valuesFiles, set }: ChartRelease): Promise<ChartedSource> {
  const url = pathToFileURL(folder).href;
  const tree: Tree = { reference: { type: 'git', url }, revision: '', folder: await realpath(folder), gaps: [] };
  const source = { namespace, git: { url }, helm: { valuesFiles, set } };
  const opened = await openSource({ application: name, source, tree }, context);
  if (opened.type !== 'chart') throw new Error(`${folder} is no chart.`);
  return opened;
}
