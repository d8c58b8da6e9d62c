import { compareText, diffResources, grouped, refOfKey, stringifyJson } from '@flotilla/core';
import type { ContentChange, ObjectKey, Resource, RevisionRecord } from '@flotilla/core';
import { workKey, type Rollout, type Staged } from '@flotilla/store';
import { Alarm, type Context } from '../context.ts';
import { applicationsOf, decide } from '../decide.ts';
import { editionAt } from './editions.ts';
import { replay } from './record.ts';

/** What one cluster has of a template before and after. */
interface Pair {
  cluster: string;
  before: Resource | undefined;
  after: Resource | undefined;
}

function changesOf(template: ObjectKey, pairs: readonly Pair[]): ContentChange[] {
  const changes = pairs
    .map(({ cluster, before, after }) => ({
      cluster,
      action: before && after ? ('change' as const) : after ? ('create' as const) : ('delete' as const),
      diff: diffResources(before, after),
    }))
    .filter(({ diff }) => diff.length > 0);
  return [...grouped(changes, ({ diff }) => stringifyJson(diff)).values()].map((alike) => ({
    ...refOfKey(template),
    action: alike[0].action,
    clusters: alike.map(({ cluster }) => cluster).sort(compareText),
    diff: alike[0].action === 'delete' ? [] : alike[0].diff,
  }));
}

function inOrder(templates: readonly Staged[]): Staged[] {
  return templates.toSorted((a, b) => compareText(a.template, b.template));
}

/** What waits for these clusters, against what they run. */
export function awaitedChanges(context: Context, templates: readonly Staged[], clusters: readonly string[]) {
  const { reader } = context;
  const waiting = templates.filter(({ holds }) => holds.some(({ kind }) => kind === 'Rollout'));
  return inOrder(waiting).flatMap(({ template }) => {
    const { holds } = decide(context, template);
    const pairs = clusters.flatMap((cluster): Pair[] => {
      const { kind, next, tombstone } = holds.get(cluster) ?? {};
      const work = reader.get('works', workKey(cluster, template));
      const before = work && !work.tombstone ? reader.get('revisions', work.revision)?.manifest : undefined;
      if (kind !== 'Rollout' || !next || tombstone?.keep) return [];
      return [{ cluster, before, after: next === 'removal' ? undefined : next.manifest }];
    });
    return changesOf(template, pairs);
  });
}

/** By cluster: what a revision gives of a template, to the fleet as it is now. */
function manifestsAt(context: Context, { template: key, editions, before = [] }: Staged, revision: number) {
  const { reader, now } = context;
  const source = editionAt(editions, revision)?.source;
  if (!source) return new Map(before.map((had) => [had.cluster, reader.get('revisions', had.revision)?.manifest]));
  const { intents } = replay(
    context,
    {
      key,
      source,
      works: new Map(reader.find('works', 'template', key).map((work) => [work.cluster, work])),
      applications: applicationsOf(reader, key),
      required: reader.get('bindings', key)?.required ?? [],
      alarm: new Alarm(now),
    },
    source,
  );
  return new Map(
    intents.clusters().map((cluster) => {
      const rendered = intents.rendered(cluster);
      return [cluster, rendered?.outcome === 'failed' ? source.template?.body : rendered?.manifest];
    }),
  );
}

/** What a revision changes against the last good one of its time. */
export function revisionChanges(
  context: Context,
  { history }: Rollout,
  templates: readonly Staged[],
  { number, base = history.findLast((one) => one.number < number && one.state === 'Complete')?.number }: RevisionRecord,
): ContentChange[] {
  const changed = templates.filter(({ editions }) => editionAt(editions, number) !== editionAt(editions, base ?? 0));
  return inOrder(changed).flatMap((staged) => {
    const [was, is] = [manifestsAt(context, staged, base ?? 0), manifestsAt(context, staged, number)];
    const clusters = [...new Set([...was.keys(), ...is.keys()])];
    return changesOf(
      staged.template,
      clusters.map((cluster) => ({ cluster, before: was.get(cluster), after: is.get(cluster) })),
    );
  });
}
