import { count, isRolloutPolicy, sameJson, type ObjectKey, type RolloutPolicy } from '@flotilla/core';
import type { Reader, Rollout, Staged, Write } from '@flotilla/store';
import { Alarm, type Context } from '../context.ts';
import { oldestRevision } from './editions.ts';
import { begin, completed, cut, emptyRollout, rolledBack, withLatest } from './revisions.ts';
import { StageRun, withClocks } from './stages.ts';
import { survey } from './survey.ts';

const defaultSettleSeconds = 3;

export interface Advance {
  writes: Write[];
  wakeAt: number | undefined;
}

/** The phase of a rollout that is not moving. */
function atRest(rollout: Rollout, context: Context): Rollout {
  const positions = withClocks(rollout.positions, new Set(), context);
  const still = { ...rollout, positions, progress: { ...rollout.progress, healthySince: undefined } };
  const { number, state, message } = rollout.history.at(-1) ?? {};
  if (state === 'Failed')
    return { ...still, phase: state, message: `Revision ${number} failed, and is paused: ${message}` };
  if (state === 'RolledBack')
    return {
      ...still,
      phase: state,
      message: `Revision ${number} was rolled back to ${rollout.good ?? 'what ran before'}: ${message}`,
    };
  if (rollout.paused) return { ...still, phase: 'Paused', message: 'It was paused by hand' };
  if (state === 'Complete') return { ...still, phase: state, message: `Revision ${number} is on every cluster` };
  return { ...still, phase: 'Idle', message: 'It has nothing to roll out yet' };
}

function move(context: Context, alarm: Alarm, policy: RolloutPolicy, rollout: Rollout, templates: Staged[]): Rollout {
  const { reader, now } = context;
  const latest = rollout.history.at(-1);
  if (!latest && templates.some(({ template }) => reader.find('works', 'template', template).length > 0)) {
    // What runs when the policy comes is its first good revision.
    return atRest(completed(begin(rollout, templates, now), now), context);
  }
  if (latest?.state !== 'Progressing' || rollout.paused) return atRest(rollout, context);

  const { rollout: next, halt } = new StageRun(context, alarm, policy, rollout, latest.number).run(
    survey(context, policy, templates),
  );
  if (halt.phase === 'Complete') return atRest(completed(next, now), context);
  if (halt.phase !== 'Failed') return { ...next, ...halt };
  const goesBack = policy.spec.onFailure !== 'Pause' && rollout.good !== undefined;
  // Whatever this run gave out is dropped along with the rest: a failure starts nothing.
  const failed = withLatest(rollout, { state: 'Failed', message: halt.message });
  return atRest(goesBack ? rolledBack(rollout, halt.message, now) : failed, context);
}

/** A deleted template is forgotten once no revision that has it can be gone back to. */
function forgotten(reader: Reader, rollout: Rollout, templates: readonly Staged[]): Write[] {
  return templates.flatMap(({ template, editions, pending }): Write[] => {
    const last = editions.at(-1);
    const isPast = !pending && last && !last.source.template && last.revision <= oldestRevision(rollout);
    return isPast && reader.find('works', 'template', template).length === 0
      ? [{ table: 'staged', delete: template }]
      : [];
  });
}

/** Takes a rollout one step: it cuts a revision, or gives one to more clusters, or ends it. It stores nothing. */
export function advance(context: Context, key: ObjectKey): Advance {
  const { reader, now } = context;
  const policy = reader.get('objects', key)?.body;
  const stored = reader.get('rollouts', key);
  if (!policy || !isRolloutPolicy(policy))
    return { writes: stored ? [{ table: 'rollouts', delete: key }] : [], wakeAt: undefined };

  const alarm = new Alarm(now);
  const templates = reader.find('staged', 'rollout', key);
  const last = stored ?? emptyRollout(key);
  const result = (put: Rollout, writes: Write[]): Advance => ({
    writes: sameJson(put, stored) ? writes : [...writes, { table: 'rollouts', put }],
    wakeAt: alarm.at,
  });

  const pending = templates.filter((staged) => staged.pending);
  if (pending.length === 0)
    return result(move(context, alarm, policy, last, templates), forgotten(reader, last, templates));

  const lastWrite = pending.reduce((latest, staged) => Math.max(latest, staged.pending?.at ?? 0), 0);
  const settled = lastWrite + (policy.spec.settleSeconds ?? defaultSettleSeconds) * 1000;
  if (pending.some((staged) => staged.pending?.whole) || alarm.hasCome(settled)) {
    const { rollout, writes } = cut(last, pending, now);
    return result(rollout, writes);
  }
  const message = `Changes to ${count(pending.length, 'object')} become a revision once no more come`;
  return result({ ...atRest(last, context), phase: 'Settling', message }, []);
}

/** The templates that this change of a rollout gives to other clusters, or holds for another reason. */
export function templatesMovedBy(reader: Reader, before: Rollout | undefined, after: Rollout | undefined): ObjectKey[] {
  const given = (rollout: Rollout | undefined) => [
    rollout?.good,
    rollout?.history.at(-1),
    rollout?.positions.map(({ cluster, revision }) => [cluster, revision]),
  ];
  if (!after || sameJson(given(before), given(after))) return [];
  const everywhere = Math.min(before?.good ?? 0, after.good ?? 0);
  return reader
    .find('staged', 'rollout', after.policy)
    .filter(({ editions, pending }) => pending ?? (editions.at(-1)?.revision ?? 0) > everywhere)
    .map(({ template }) => template);
}
