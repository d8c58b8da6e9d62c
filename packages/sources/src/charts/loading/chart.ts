import { posix } from 'node:path';
import { compareText, describeProblem, grouped, problemsWith, readDocuments } from '@flotilla/core';
import { z } from 'zod';
import { asSourceErrors } from '../../reading/read-files.ts';
import { SourceError } from '../../source-error.ts';
import { unpack, type Files } from './archive.ts';
import type { Budget } from './budget.ts';

/** Helm takes `version: 1` for text. */
const text = z.union([z.string(), z.number().transform(String)], 'must be given, as text');

const dependenciesSchema = z.object({
  dependencies: z
    .array(z.object({ name: text, version: text.nullish(), repository: text.nullish(), alias: text.nullish() }))
    .nullish(),
});

const metadataSchema = z.object({ name: text, version: text, kubeVersion: text.nullish() });

export type Dependency = NonNullable<z.infer<typeof dependenciesSchema>['dependencies']>[number];

export interface Chart extends z.infer<typeof metadataSchema> {
  /** The chart's folder or archive, for messages. */
  origin: string;
  /** Without those of its subcharts. */
  files: Files;
  dependencies: Dependency[];
  subcharts: Chart[];
}

const maxNesting = 20;

/** Sorts a chart's files into its own and its subcharts', as Helm does. Packed subcharts are unpacked. */
export async function chartOf(all: Files, origin: string, budget: Budget, nesting = 0): Promise<Chart> {
  if (nesting > maxNesting) {
    throw new SourceError('TooLarge', `Subcharts are nested more than ${maxNesting} deep.`, { file: origin });
  }
  const sorted = [...all].sort(([a], [b]) => compareText(a, b));
  const subchartOf = (path: string) => (path.endsWith('.prov') ? undefined : /^charts\/([^/]+)/.exec(path)?.[1]);
  const groups = grouped(sorted, ([path]) => subchartOf(path));
  const own = { origin, files: new Map(groups.get(undefined)) };
  const metadata = parseFile(own, 'Chart.yaml', metadataSchema);
  if (!metadata) throw new SourceError('InvalidContent', 'This is no chart: it has no Chart.yaml.', { file: origin });

  const subcharts: Chart[] = [];
  for (const [name, entries] of groups) {
    if (name === undefined || /^[_.]/.test(name)) continue;
    const place = posix.join(origin, 'charts', name);
    const files = name.endsWith('.tgz')
      ? await unpack(entries[0][1], place, budget)
      : new Map(entries.map(([path, bytes]) => [path.slice(`charts/${name}/`.length), bytes]));
    subcharts.push(await chartOf(files, place, budget, nesting + 1));
  }
  const dependencies = dependenciesIn(own, ['requirements.yaml', 'Chart.yaml'])?.dependencies ?? [];
  return { ...metadata, ...own, dependencies, subcharts };
}

type OwnFiles = Pick<Chart, 'origin' | 'files'>;

/** The first of these files that lists dependencies. Charts of `apiVersion: v1` have files of their own for that. */
export function dependenciesIn(chart: OwnFiles, names: string[]) {
  for (const name of names) {
    const dependencies = parseFile(chart, name, dependenciesSchema)?.dependencies;
    if (dependencies) return { file: posix.join(chart.origin, name), dependencies };
  }
  return undefined;
}

function parseFile<T>({ origin, files }: OwnFiles, name: string, schema: z.ZodType<T>): T | undefined {
  const [bytes, file] = [files.get(name), posix.join(origin, name)];
  if (!bytes) return undefined;
  const [document = {}] = asSourceErrors(() => readDocuments(bytes, file, { lastKeyWins: true }));
  const [problem] = problemsWith(schema, document);
  if (problem) throw new SourceError('InvalidContent', describeProblem(problem), { file });
  return schema.parse(document);
}

/** Turns a path in Helm's output, such as `shop/charts/cache/templates/a.yaml`, into the file's name in its source. */
export function originOf(chart: Chart, helmPath: string): string {
  const [, ...steps] = helmPath.split('/');
  const [folder, alias] = steps;
  const name = chart.dependencies.find((dependency) => dependency.alias === alias)?.name ?? alias;
  const subchart = folder === 'charts' && chart.subcharts.find((candidate) => candidate.name === name);
  return subchart ? originOf(subchart, steps.slice(1).join('/')) : posix.join(chart.origin, ...steps);
}
