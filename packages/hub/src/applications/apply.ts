import type { Admitted } from '@flotilla/apiserver';
import {
  count,
  describeKey,
  describeProblem,
  describeValue,
  Fault,
  invalid,
  isJsonObject,
  isOverridePolicy,
  kindDefinedBy,
  kinds,
  refOf,
  stringAt,
} from '@flotilla/core';
import type { ApplyOptions, ApplyResult, Json, ObjectKey, ObjectOutcome, Problem } from '@flotilla/core';
import { isTemplate } from '@flotilla/scheduler';
import type { StoredObject } from '@flotilla/store';
import { redactedWrite } from '../writes/redaction.ts';
import { Refusal, requireReach } from '../access/caller.ts';
import { requireOwnApplication } from '../access/writing.ts';
import { KindRegistry } from '../kinds/registry.ts';
import { previewBrake, stagingPolicies } from '../brake/preview.ts';
import { suspensionWarnings } from './suspension-warnings.ts';
import { admit } from '../writes/admit.ts';
import { submit } from '../writes/submit.ts';
import type { Transaction } from '../writes/transaction.ts';
import { allowAdoption } from './adoption.ts';
import { skippedHooks } from './hooks.ts';
import { lostOverrideWarnings, requireOverridesKept } from './lost-overrides.ts';
import { joinApplication, leaveApplication, requireUnclaimed, stillLeaving } from './membership.ts';
import { updateApplication } from '../writes/application.ts';
import { placementPolicy, type Destination } from '../writes/placement-policy.ts';
import { retryWorks } from './retry.ts';
import { placementWarnings } from './warnings.ts';

const mostProblems = 50;

/** Stores many objects as one change. If any is refused, the Fault lists each problem with its object's index. */
export function applyObjects(
  given: Transaction,
  values: readonly Json[],
  options: ApplyOptions,
  to: Destination | undefined = options.to,
): ApplyResult {
  const transaction = { ...given, atomic: true };
  const { draft, applyId, caller, warnings } = transaction;
  const { app, prune, adopt } = options;
  requireOwnApplication(draft, caller, app);

  const arriving = values
    .filter(isJsonObject)
    .flatMap((value) => (stringAt(value, 'kind') === kinds.crd.kind && kindDefinedBy(value)) || []);
  const admission = { kinds: new KindRegistry(draft, arriving), namespace: options.namespace ?? 'default' };
  const skipped = skippedHooks(values, admission);
  checkOptions(options, values.length - skipped.size);
  const named = new Map<ObjectKey, number>();
  const untried: Admitted[] = [];
  const byIndex = eachOrRefuse(values, values, (value, index) => {
    if (skipped.has(value)) return undefined;
    const admitted = admit(value, admission);
    requireReach(caller, refOf(admitted.body));
    const first = named.get(admitted.key);
    if (first !== undefined) throw duplicate(admitted.key, first);
    named.set(admitted.key, index);
    const { compared, written } = redactedWrite(transaction, admitted);
    if (written !== admitted && isOverridePolicy(admitted.body)) untried.push(admitted);
    return submit(transaction, written, {
      ...(!adopt && { adopt: undefined }),
      ...(app && { applications: joinApplication(draft, compared, app) }),
    });
  });
  const saved = byIndex.filter((one) => one !== undefined);

  const objects: ObjectOutcome[] = saved.map(({ object, outcome }) => ({ ...refOf(object.body), outcome }));
  const stored: StoredObject[] = saved.map(({ object }) => object);
  const leftovers =
    app === undefined ? [] : draft.find('objects', 'application', app).filter(({ key }) => !named.has(key));
  if (app !== undefined) {
    if (prune) objects.push(...leaveApplication(transaction, leftovers.splice(0), app, 'prune'));
    updateApplication(transaction, app, to);
    const policy = placementPolicy(draft, app);
    if (policy) {
      eachOrRefuse(values, byIndex, (one) => one && isTemplate(one.object) && requireUnclaimed(draft, one.object));
      stored.push(policy);
    }
  }
  const scheduled = adopt ? allowAdoption(draft, named.keys(), transaction.now) : undefined;
  if (options.allowLostOverrides) warnings.push(...lostOverrideWarnings(draft, { app, named, untried }));
  else requireOverridesKept(draft, { app, named, untried });
  // A user who applies a failed object again has probably fixed the cause, and waits for a new result.
  const unchanged = saved.flatMap(({ object, outcome }) => (outcome === 'unchanged' ? object.key : []));
  retryWorks(draft, unchanged, ['Failed']);
  const brake = previewBrake(draft, transaction.now, scheduled);
  const fleetWarnings = [...placementWarnings(draft, stored), ...suspensionWarnings(draft, stored), ...brake.warnings];
  return {
    applyId,
    objects,
    leftovers: leftovers.map(({ body }) => refOf(body)),
    skipped: skipped.size > 0 ? [...skipped.values()] : undefined,
    warnings: [...warnings, ...fleetWarnings],
    version: draft.version,
    storedAt: transaction.now,
    held: brake.held,
    leaving: prune && app !== undefined ? stillLeaving(draft, app) : undefined,
    staged: stagingPolicies(draft),
  };
}

function checkOptions({ app, to, prune, allowEmpty }: ApplyOptions, objects: number): void {
  if (app === undefined && (to !== undefined || prune)) {
    throw new Fault('BadRequest', `${prune ? '--prune' : '--to'} acts on an application; name one with --app.`);
  }
  if (objects === 0 && !(prune && allowEmpty)) {
    const advice = prune ? ' To prune the whole application, add --allow-empty.' : '';
    throw new Fault('BadRequest', `There are no objects to apply.${advice}`);
  }
}

function duplicate(key: ObjectKey, firstIndex: number): Fault {
  const path = ['metadata', 'name'];
  return invalid(describeKey(key), [
    { path, message: 'is a duplicate of an earlier object in this apply; remove or rename one of them' },
    { path, message: 'is that earlier object', index: firstIndex },
  ]);
}

/** Runs the step for each item, and throws all their faults as one, so that a user can fix them together. */
function eachOrRefuse<Item, Result>(
  values: readonly Json[],
  items: readonly Item[],
  step: (item: Item, index: number) => Result,
): Result[] {
  const problems: Problem[] = [];
  const results: Result[] = [];
  for (const [index, item] of items.entries()) {
    try {
      results.push(step(item, index));
    } catch (error) {
      if (!(error instanceof Fault) || error instanceof Refusal) throw error;
      const own = error.problems.length > 0 ? error.problems : [{ path: [], message: error.message }];
      problems.push(...own.slice(0, mostProblems).map((problem) => ({ index, ...problem })));
      if (problems.length >= mostProblems) break;
    }
  }
  if (problems.length === 0) return results;
  const lines = problems.map(
    (problem) => `${describeValue(values[problem.index ?? 0] ?? null)}: ${describeProblem(problem)}`,
  );
  throw new Fault(
    'Invalid',
    `Nothing was stored, because of ${count(problems.length, 'problem')}:\n${lines.join('\n')}`,
    problems,
  );
}
