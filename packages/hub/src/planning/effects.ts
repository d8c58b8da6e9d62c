import { describeKey, diffResources, isKind, kindDefinedBy, kinds, notChecked, refOfKey } from '@flotilla/core';
import { sameJson, someOf, type Check, type Effect, type FieldChange, type PlannedChange } from '@flotilla/core';
import type { Rehearsal } from '@flotilla/store';
import type { Transition } from './transitions.ts';

type Expected = Omit<Effect, 'check'>;

const nothing = (note?: string): Expected => ({ action: 'none', diff: [], note });

/** Going by released content alone. */
function expected({ from, to, held, isRetry }: Transition): Expected {
  if (!to) return nothing(held ? undefined : 'It is suspended from now on');
  const { strategy } = to.options;
  if (to.tombstone) {
    const keep = to.tombstone.keep ?? (strategy === 'ReadOnly' ? 'its strategy is ReadOnly' : undefined);
    return keep ? { action: 'leave', diff: [], note: `It stays, because ${keep}` } : { action: 'delete', diff: [] };
  }
  if (strategy === 'ReadOnly' || (strategy === 'CreateOnly' && from)) return nothing(`Its strategy is ${strategy}`);
  if (isRetry) return { action: 'change', diff: [], note: 'It failed before, and is tried again' };
  const diff = diffResources(from, to.manifest);
  if (diff.length === 0) return nothing('Its content stays, and it is applied under other rules');
  return { action: from ? 'change' : 'create', diff };
}

function unchanging(wanted: readonly FieldChange[], real: readonly FieldChange[]): string | undefined {
  const isWithin = (inner: string, outer: string) =>
    inner.startsWith(outer) && /^($|[.[])/.test(inner.slice(outer.length));
  const fields = wanted
    .map(({ field }) => field)
    .filter((field) => field && !real.some((other) => isWithin(field, other.field) || isWithin(other.field, field)));
  return fields.length === 0 ? undefined : `Ignored, or as wanted already: ${someOf(fields, 5)}`;
}

/** The member's word goes before the hub's, where it has given one. */
function effectOf(transition: Transition, rehearsal: Rehearsal | undefined): Effect {
  const { held, isQueued, followsRemoval } = transition;
  const guess = expected(transition);
  if (held?.kind === 'OverrideFailed')
    return { ...guess, check: { result: 'failed', reason: held.kind, message: held.reason } };
  if (followsRemoval) return { ...guess, check: notChecked('Unsettled', 'the earlier copy is in the way') };
  const { action, diff = guess.diff, note, check } = rehearsal ?? { check: { result: 'passed' } };
  if (!action) return { ...guess, check };
  // The member's diff would show the earlier change as well.
  if (isQueued && guess.action === 'change')
    return { action, diff: guess.diff, check, note: 'An earlier change is held too, and is not shown' };
  const isInPlace = action === 'change' || action === 'none';
  return { action, diff, check, note: note ?? (isInPlace ? unchanging(guess.diff, diff) : undefined) };
}

/** What one cluster's transitions bring that other objects may need. */
class Arrivals {
  readonly #definitions;
  readonly #names = new Map<string, string>();

  constructor(transitions: readonly Transition[]) {
    const arriving = transitions.filter(({ to }) => to && !to.tombstone);
    this.#definitions = arriving.flatMap(({ template, from, to }) => {
      const isNew = isKind(refOfKey(template), kinds.crd) && to && !sameJson(from?.spec, to.manifest.spec);
      return (isNew && kindDefinedBy(to.manifest)) || [];
    });
    for (const { template, from } of arriving) if (!from) this.#names.set(refOfKey(template).name, template);
  }

  /** A member judges by what it has now, so its word does not count for an object that needs one of these. */
  excuse({ template }: Transition, check: Check): Check {
    const ref = refOfKey(template);
    const failure = check.result === 'failed' ? check : undefined;
    if (check.result === 'not checked' || ['NotOwned', 'OverrideFailed'].includes(failure?.reason ?? '')) return check;
    if (this.#definitions.some((kind) => isKind(ref, kind)))
      return notChecked('Prerequisite', `the CRD of ${ref.kind} comes in this change`);
    if (failure?.reason !== 'PrerequisiteMissing') return check;
    // Such as a pod's service account or priority class, which only the member's message names.
    const missing = failure.message.matchAll(/"([^"]+)" not found|with name (\S+) was found/g);
    const needed = [...missing].map(([, quoted, bare]) => this.#names.get(quoted ?? bare ?? '')).find(Boolean);
    return needed ? notChecked('Prerequisite', `${describeKey(needed)} comes in this change`) : check;
  }
}

/** What one cluster's transitions come to. A new rule that changes nothing on the member is left out. */
export function changesOf(
  transitions: readonly Transition[],
  rehearsals: ReadonlyMap<Transition, Rehearsal>,
): PlannedChange[] {
  const arrivals = new Arrivals(transitions);
  return transitions.flatMap((transition) => {
    const { template, from, to, held } = transition;
    const effect = effectOf(transition, rehearsals.get(transition));
    const isSame = to && !to.tombstone && sameJson(from, to.manifest);
    if (isSame && !held && effect.action === 'none' && effect.check.result === 'passed') return [];
    const check = to && !to.tombstone ? arrivals.excuse(transition, effect.check) : effect.check;
    return { ...refOfKey(template), ...effect, check, held };
  });
}
