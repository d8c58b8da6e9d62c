import { realpath } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import { findPrograms } from '@flotilla/sandbox';
import { openChart, type OpenChart } from '../../packages/sources/src/charts/open-chart.ts';
import type { RenderContext } from '../../packages/sources/src/reading/context.ts';
import { TreeReader } from '../../packages/sources/src/reading/tree-reader.ts';
import type { ChartRelease } from './control.ts';

const noFetching = () => Promise.reject(new Error('Run helm dependency build in the chart first.'));

const context: RenderContext = {
  fetcher: { resolve: noFetching, fetch: noFetching },
  findProgram: async (name) => (await findPrograms([name]))[name],
  ageKeys: () => [],
  redact: false,
  signal: new AbortController().signal,
};

/** Opens the folder as the hub opens a source. Each call renders anew. */
export async function openRelease({ folder, name, namespace, valuesFiles, set }: ChartRelease): Promise<OpenChart> {
  const reference = { type: 'git', url: pathToFileURL(folder).href } as const;
  const reader = new TreeReader({ reference, revision: '', folder: await realpath(folder), gaps: [] });
  const files = { reader, folder: reader.root };
  return openChart({ application: name, namespace, helm: { valuesFiles, set }, files }, context);
}
