import { isKind, isUnreachable, kinds, notChecked, refOfKey, stringifyJson } from '@flotilla/core';
import type { HubSide, DryRunResult, ReleasedWork } from '@flotilla/store';
import type { Transition } from './transitions.ts';

const batchLimits = { works: 200, bytes: 4 * 2 ** 20 };

/** An admission webhook gets ten seconds unless it says otherwise. */
const requestTimeoutMs = 15_000;
const beginWithinMs = 3000;
const answerMs = 25_000;

type Checkable = Transition & { to: ReleasedWork };

function isCheckable(transition: Transition): transition is Checkable {
  return transition.to !== undefined;
}

/** Gives `check` as the result of every transition that would have had a dry run. */
export function skipDryRuns(
  transitions: readonly Transition[],
  check: DryRunResult['check'],
): Map<Transition, DryRunResult> {
  return new Map(transitions.filter(isCheckable).map((transition) => [transition, { check }]));
}

/** Whether a Namespace or a CRD may be deleted depends on what else is deleted, so these are checked last. */
function removesContainer({ template, to }: Checkable): boolean {
  return to.tombstone !== undefined && [kinds.namespace, kinds.crd].some((kind) => isKind(refOfKey(template), kind));
}

function nextBatch(waiting: readonly Checkable[]): Checkable[] {
  let bytes = 0;
  const batch = waiting.slice(0, batchLimits.works);
  const full = batch.findIndex(({ to }) => (bytes += stringifyJson(to).length) > batchLimits.bytes);
  return full === -1 ? batch : batch.slice(0, full + 1);
}

/** Has one cluster's agent dry-run the transitions, in batches. If the agent stops answering, the rest are not checked. */
export async function dryRunOn(
  agent: Pick<HubSide, 'ask'>,
  transitions: readonly Transition[],
  deadline: number,
): Promise<Map<Transition, DryRunResult>> {
  const done = new Map<Transition, DryRunResult>();
  const giveUp = (check: DryRunResult['check']) => new Map([...skipDryRuns(transitions, check), ...done]);
  const deletedBy = (counts: (transition: Transition) => boolean) =>
    [...done].flatMap(([transition, { deletedUid }]) => (deletedUid && counts(transition) ? deletedUid : []));

  const checkable = transitions.filter(isCheckable);
  const containers = checkable.filter(removesContainer);
  const phases = [
    { waiting: checkable.filter((one) => !removesContainer(one)), follows: () => false },
    { waiting: containers.filter(({ held }) => !held), follows: ({ held }: Transition) => !held },
    { waiting: containers.filter(({ held }) => held), follows: () => true },
  ];
  for (const { waiting, follows } of phases) {
    const deletedUids = deletedBy(follows);
    while (waiting.length > 0) {
      const timeoutMs = Math.ceil(Math.min(answerMs, deadline - Date.now()));
      const works = nextBatch(waiting).map(({ to }) => to);
      const question = { type: 'dryRun', works, deletedUids, beginWithinMs, requestTimeoutMs } as const;
      const answer = timeoutMs > 0 ? await agent.ask<'dryRun'>(question, timeoutMs) : undefined;
      if (!answer) return giveUp(notChecked('Unreachable', 'the cluster did not answer in time'));
      for (const dryRun of answer.results) {
        const transition = waiting.shift();
        if (transition) done.set(transition, dryRun);
      }
      const unreachable = answer.results.find(({ check }) => isUnreachable(check));
      if (unreachable) return giveUp(unreachable.check);
    }
  }
  return done;
}
