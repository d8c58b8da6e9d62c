import { confirmMarkOf, count, describeKey, grouped, isDataBearing, refOfKey } from '@flotilla/core';
import { workKey, type Reader, type Stored, type Work, type Write } from '@flotilla/store';
import { byCluster } from '../by-cluster.ts';
import { brakeSettings, type Context } from '../context.ts';
import type { ProposedRemoval } from '../release/brake-wait.ts';
import { emptiedApplications } from './cluster-edits.ts';

/** Another variant's copies do not make the loss of this one's look smaller. */
function ofSameVariants(works: readonly Work[], proposed: readonly ProposedRemoval[]): readonly Work[] {
  const names = new Set(
    works.flatMap(({ cluster, variants = [] }) => (byCluster(proposed).has(cluster) ? variants : [])),
  );
  return names.size > 0 ? works.filter(({ variants }) => variants?.some((name) => names.has(name))) : works;
}

/** The clusters, or the templates, that would lose too many copies. Recent and held removals count too. */
function excesses(
  { reader, now, startVersion }: Context,
  by: 'cluster' | 'template',
  proposals: readonly ProposedRemoval[],
  limit: { most: number; percent: number },
): Map<string, { removed: number; total: number }> {
  const since = now - brakeSettings(reader).windowSeconds * 1000;
  const isNew = (work: Stored<'works'>) => work.version > startVersion && work.generation === 1 && !work.brake;
  // A copy that is removed, restored and removed again counts once.
  const copies = (places: readonly Pick<ProposedRemoval, 'cluster' | 'template'>[]) =>
    new Set(places.map(({ cluster, template }) => workKey(cluster, template))).size;
  const tallies = [...grouped(proposals, (proposal) => proposal[by])].map(([term, proposed]) => {
    const going = [...reader.find('removals', by, term).filter(({ at }) => at > since), ...proposed];
    // Works that this same change creates are left out of the total, so they cannot make a removal look smaller.
    const works = reader.find('works', by, term).filter((work) => !work.tombstone && !isNew(work));
    const present = by === 'template' ? ofSameVariants(works, proposed) : works;
    const held = present.filter(({ brake }) => brake?.verdict === 'held');
    return [term, { removed: copies([...going, ...held]), total: copies([...going, ...present]) }] as const;
  });
  return new Map(
    tallies.filter(([, { removed, total }]) => removed > limit.most && removed * 100 > total * limit.percent),
  );
}

/** Why the brake holds this removal however few others there are: the object bears data, or asks for confirmation. */
export function ownReasonToHold(reader: Reader, { template, manifestId }: Work): string | undefined {
  const manifest = reader.get('manifests', manifestId)?.manifest ?? {};
  if (isDataBearing(refOfKey(template), manifest))
    return `${describeKey(template)} would be removed with all that it holds`;
  const mark = confirmMarkOf(manifest);
  return mark && `${describeKey(template)} has ${mark}`;
}

/** Judges the removals of one change together, and marks each Work as passed or held. The gate follows the mark. */
export function judgeRemovals(context: Context, proposals: readonly ProposedRemoval[], holdId: string): Write[] {
  const { reader, now } = context;
  const { objects, objectsPercent, clusters, clustersPercent, windowSeconds } = brakeSettings(reader);
  const counted = proposals.filter(({ level }) => level === 'all');
  const emptied = excesses(context, 'cluster', counted, { most: objects, percent: objectsPercent });
  const withdrawn = excesses(context, 'template', counted, { most: clusters, percent: clustersPercent });

  const levels = new Map(proposals.map(({ cluster, template, level }) => [workKey(cluster, template), level]));
  const worksAt = (keys: Iterable<string>) => [...keys].flatMap((key) => reader.get('works', key) ?? []);
  const takenOff = emptiedApplications(reader, worksAt(levels.keys()));

  const excessOf = ({ cluster, template }: Work) => {
    const [ofCluster, ofTemplate] = [emptied.get(cluster), withdrawn.get(template)];
    if (ofCluster) return `${cluster} would lose ${ofCluster.removed} of its ${count(ofCluster.total, 'object')}`;
    return (
      ofTemplate && `${describeKey(template)} would leave ${ofTemplate.removed} of its ${ofTemplate.total} clusters`
    );
  };
  const verdicts = worksAt(new Set([...levels.keys(), ...takenOff.keys()])).flatMap((work): Write[] => {
    const { cluster, template } = work;
    const key = workKey(cluster, template);
    const isCounted = levels.get(key) === 'all';
    const reason = ownReasonToHold(reader, work) ?? (isCounted ? excessOf(work) : undefined) ?? takenOff.get(key);
    const held = { verdict: 'held', id: holdId, since: now, byEdit: takenOff.has(key) || undefined } as const;
    const brake: Work['brake'] = reason ? { ...held, reason } : { verdict: 'passed' };
    const counts: Write[] = reason || !isCounted ? [] : [{ table: 'removals', put: { cluster, template, at: now } }];
    return [{ table: 'works', put: { ...work, brake } }, ...counts];
  });
  const expired = reader.all('removals').filter(({ at }) => at <= now - windowSeconds * 1000);
  return [
    ...expired.map(({ cluster, template }): Write => ({ table: 'removals', delete: workKey(cluster, template) })),
    ...verdicts,
  ];
}
