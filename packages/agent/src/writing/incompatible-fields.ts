import { covers, fieldOwners, isJsonObject, type JsonObject } from '@flotilla/core';
import { encloses, withoutExtras, type Extra } from '../strategies/extras.ts';
import type { Comparison } from '../strategies/strategy.ts';
import type { RejectionCause } from './rejections.ts';

/** Dry-runs a write of this object, and returns why the member rejects it. Empty if the member accepts it. */
export type DryRunCheck = (object: JsonObject) => Promise<RejectionCause[]>;

/** Limits the dry runs for one rejected write. */
const mostCandidates = 40;

/** Identifies a cause regardless of list indexes and of quoted values, both of which a removal may change. */
const identityOf = ({ field, text }: RejectionCause) =>
  `${field.replace(/\[\d+\]/g, '[]')} ${text.replace(/^Invalid value: (&?[\w.]*[{[].*[}\]]): /s, '')}`;

const countOf = (cause: RejectionCause, among: RejectionCause[]) =>
  among.filter((other) => identityOf(other) === identityOf(cause)).length;

const hasFewerOfAny = (before: RejectionCause[], after: RejectionCause[]) =>
  before.some((cause) => countOf(cause, after) < countOf(cause, before));

/**
 * Finds the extras that are invalid beside the manifest, such as a `value` where the manifest sets `valueFrom`. No
 * schema lists all such rules, so this asks the member by dry runs. Returns only extras that must go: an empty list if
 * the merged object passes as it is, and undefined if the rejection has another cause.
 */
export async function findIncompatibleFields(
  { merged, live }: Pick<Comparison, 'merged' | 'live'>,
  extras: Extra[],
  refusal: RejectionCause[],
  dryRun: DryRunCheck,
): Promise<Extra[] | undefined> {
  const dryRunWithout = (some: Extra[]) => dryRun(withoutExtras(merged, some));
  // A full ConfigMap or Secret is no reason to delete another writer's data.
  if (extras.length === 0 || refusal.some(({ text }) => text.startsWith('Too long'))) return undefined;
  // A cause that remains with every extra removed is the manifest's own fault.
  const alone = await dryRunWithout(extras);
  if (refusal.some((cause) => countOf(cause, alone) > 0)) return undefined;
  let causes = await dryRunWithout([]);
  // If the live object is itself rejected, as by a new admission policy, the extras are not the problem.
  if (causes.length > 0 && (await dryRun(live)).length > 0) return undefined;

  let removed: Extra[] = [];
  const untried = new Set(extras);
  for (let tries = 0; causes.length > 0; tries++) {
    const candidate = likeliest([...untried], causes, live);
    if (!candidate || tries === mostCandidates) return undefined;
    untried.delete(candidate);
    const next = await dryRunWithout([...removed, candidate]);
    // One cause may take several removals. A removal that only adds a new cause is undone.
    if (hasFewerOfAny(next, causes) && !hasFewerOfAny(causes, next)) continue;
    removed = [...removed, candidate];
    causes = next;
  }

  // The last removal was needed. Each of the others is put back if the member allows.
  for (const extra of removed.slice(0, -1).reverse()) {
    const others = removed.filter((other) => other !== extra);
    if (others.some((other) => encloses(other, extra)) || (await dryRunWithout(others)).length === 0) removed = others;
  }
  return removed;
}

/** The extra whose path is nearest to a rejected field. Ties go to one that a cause names, then to a managed one. */
function likeliest(extras: Extra[], causes: RejectionCause[], live: JsonObject): Extra | undefined {
  const owners = fieldOwners(live);
  const scoreOf = ({ at, path, value }: Extra) => {
    const scores = causes.map(({ field, text }) => {
      const steps = field.split(/[.[\]]+/);
      const firstDifference = at.findIndex((step, depth) => String(step) !== steps[depth]);
      const shared = firstDifference === -1 ? at.length : firstDifference;
      const words = new Set(`${field} ${text}`.split(/[^\w-]+/));
      const names = [...at.slice(shared), isJsonObject(value) ? value.name : undefined];
      const isNamed = names.some((name) => typeof name === 'string' && words.has(name));
      return 4 * shared + 2 * Number(isNamed);
    });
    return Math.max(...scores) + Number(owners.some((owner) => covers(owner, path)));
  };
  return extras.map((extra) => ({ extra, score: scoreOf(extra) })).sort((a, b) => b.score - a.score)[0]?.extra;
}
