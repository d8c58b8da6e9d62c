import { diffResources, grouped, isKind, keyOf, kinds, notChecked, refOfKey } from '@flotilla/core';
import type { ClusterPlan, ObjectOutcome, Plan, PlannedChange, PlanOptions } from '@flotilla/core';
import { Draft, type HubStore, type Reader, type DryRunResult } from '@flotilla/store';
import { mayHoldSecrets } from '../writes/redaction.ts';
import type { Caller } from '../access/caller.ts';
import { foreignPlacement } from '../access/writing.ts';
import { readiness } from '../status/readiness.ts';
import { begin, type Writer } from '../writes/transaction.ts';
import { basisOf } from './basis.ts';
import { dryRunOn, unasked } from './dry-runs.ts';
import { changesOf } from './effects.ts';
import { forecast, type Forecast, type Proposal } from './forecast.ts';
import { savePlan } from './saved.ts';
import { templatesOf } from './templates.ts';
import { transitionsOf, type Transition } from './transitions.ts';

const usualTimeoutSeconds = 120;

/** Says what a proposal would do. It stores nothing, and asks members for dry runs only. */
export async function plan(store: HubStore, writer: Writer, proposal: Proposal, options: PlanOptions): Promise<Plan> {
  await store.catalog.refresh();
  // An overlay reads through to the catalog, which moves on at the next await. All that is needed is taken before that.
  const { current } = store.catalog;
  const transaction = begin(new Draft(current), writer);
  const { caller, blind } = transaction;
  const foreseen = forecast(transaction, proposal);
  const transitions = transitionsOf(foreseen);
  const { leftovers, skipped, warnings } = foreseen.result;
  const objects = objectsOf(foreseen, caller);
  const templates = templatesOf(
    foreseen,
    transitions.filter(({ isWithheld }) => !isWithheld),
  );
  const saved = options.save
    ? savePlan(store, { proposal, blind, basis: basisOf(foreseen, transitions, current.version) }, objects)
    : undefined;
  const hidden = new Set(
    blind
      ? transitions.filter(({ template, to }) => to && !to.tombstone && mayHoldSecrets(foreseen.after.state, template))
      : [],
  );

  const clusters = await Promise.all(
    [...grouped(transitions, (transition) => transition.cluster)].map(async ([cluster, own]): Promise<ClusterPlan> => {
      const open = own.filter((transition) => !hidden.has(transition));
      const rehearsals = await check(store, current, { cluster, transitions: open }, options);
      const unseen = own.filter((transition) => hidden.has(transition));
      return { cluster, changes: [...changesOf(open, rehearsals), ...concealedChanges(unseen)] };
    }),
  );
  return {
    objects,
    leftovers,
    skipped,
    templates,
    clusters: clusters.filter(({ changes }) => changes.length > 0),
    warnings,
    saved,
  };
}

/** No member is asked about these, since its answer could turn on a value that the planner may not see. */
function concealedChanges(transitions: readonly Transition[]): PlannedChange[] {
  const words = unasked(transitions, notChecked('Concealed', 'this token may not see Secrets'));
  return changesOf(transitions, words).map((change) =>
    isKind(change, kinds.secret) ? change : { ...change, diff: [] },
  );
}

/** Those that the proposal names, and those that the hub writes with them, such as the policy of `--to`. */
function objectsOf({ result, before, after }: Forecast, caller: Caller): Plan['objects'] {
  const outcomes = new Map(result.objects.map((object) => [keyOf(object), object.outcome]));
  for (const change of after.state.changes()) {
    if (change.table !== 'objects' || outcomes.has(change.key)) continue;
    if (caller.namespaces && foreignPlacement(caller, change.after)) continue;
    outcomes.set(change.key, outcomeOf(change));
  }
  return [...outcomes].map(([key, outcome]) => {
    const [was, is] = [before.state.get('objects', key), after.state.get('objects', key)];
    return { ...refOfKey(key), outcome, diff: is ? diffResources(was?.body, is.body) : [] };
  });
}

function outcomeOf({ before, after }: { before?: object; after?: object }): ObjectOutcome['outcome'] {
  if (!before) return 'created';
  return after ? 'updated' : 'deleted';
}

async function check(
  store: HubStore,
  reader: Reader,
  { cluster, transitions }: { cluster: string; transitions: readonly Transition[] },
  { offline, timeoutSeconds = usualTimeoutSeconds }: PlanOptions,
): Promise<Map<Transition, DryRunResult>> {
  if (offline) return unasked(transitions, notChecked('Offline', 'the plan was made offline'));
  const member = reader.get('members', cluster);
  const { ready, message } = readiness(reader, cluster);
  if (!member || ready !== 'True')
    return unasked(transitions, notChecked('Unreachable', `the cluster is down (${message})`));
  return dryRunOn(store.member(member), transitions, Date.now() + timeoutSeconds * 1000);
}
