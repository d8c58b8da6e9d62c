import {
  memberLabels,
  refOfKey,
  sameJson,
  sleep,
  splitApiVersion,
  stringAt,
  type JsonObject,
  type ObjectKey,
} from '@flotilla/core';
import {
  workGenerationOf,
  type AgentSide,
  type ReconcileResult,
  type Outcome,
  type ReleasedWork,
} from '@flotilla/store';
import { ExpressionError } from '../expressions/expressions.ts';
import type { Inspection, Inspector } from '../health/inspector.ts';
import { commitOn } from '../member/commit-label.ts';
import { trespass } from '../member/namespace-scope.ts';
import { hasStatus, isMissingRight, MemberError } from '../member/connection.ts';
import { readObject, type Member } from '../member/member.ts';
import { ownerOf } from '../member/ownership.ts';
import { left, mayHaveWritten, removeLateCreate, removeOutside, removeObject } from '../removal/remove.ts';
import type { Watches } from '../watching/watches.ts';
import { ApplyStep } from '../applying/apply.ts';
import { Attempts } from '../writing/attempts.ts';
import { conflictPause } from '../reporting/backoff.ts';
import { conclude, type Ending } from '../reporting/result.ts';
import { Containers } from '../writing/deletion-locks.ts';
import { classify } from '../writing/errors.ts';
import { fenceOf, marking, markOf } from '../fencing/fence.ts';
import { Namespaces } from '../writing/namespaces.ts';
import type { Step, StepResult } from '../writing/step.ts';
import { heldBack } from '../reporting/suspension.ts';
import { locate } from '../member/target.ts';

const mostReads = 7;

/** How often an object is read while no watch covers it. */
const pollMs = 3000;

/** Redis's clock says when a key is due, and this one's may be a little behind. */
const clockSlackMs = 1000;

function contested(obstacle: string | undefined): Outcome {
  const cause = obstacle ? `, and the cluster refuses the request that would get past it: ${obstacle}` : '';
  return { state: 'Retrying', reason: 'Conflict', message: `Another writer keeps changing the object${cause}` };
}

/** What is known of the object during one try. */
type Sight = Pick<Step, 'live' | 'lastSeen'>;

/** Where the executor finds Works and records, and leaves what it has to remember and report. */
export type Ledger = Pick<AgentSide, 'load' | 'recordAttempt' | 'saveResult'>;

/** What spares the executor from reading objects. */
export type Lookout = Pick<Watches, 'look' | 'versionOf' | 'follow' | 'forget' | 'learn' | 'covers' | 'refusal'>;

/** Brings one member's objects in line with their Works. All that writes to a member's objects goes through here. */
export class Executor {
  readonly #namespaces;
  readonly #containers = new Containers();

  constructor(
    private readonly member: Member,
    private readonly side: Ledger,
    private readonly watches: Lookout,
    private readonly inspector: Pick<Inspector, 'inspect' | 'forget'>,
  ) {
    this.#namespaces = new Namespaces(member);
  }

  /**
   * One try at a key, which must not overlap with another at the same key. Gives what it saved, and the version of the
   * object that it went by. If nothing has changed, it makes no request and saves nothing.
   * @param isUrgent It does not wait out the pause after a failure, whose cause may be gone.
   */
  async reconcile(key: ObjectKey, isUrgent = false): Promise<Partial<ReconcileResult> & { version?: string }> {
    // The object first, then the Work. A write that passes the fence then carries a Work no older than the object.
    const sight = this.#look(key);
    const { work, record, isDue, healthRules = [] } = await this.side.load(key, commitOn(sight.live));
    const patienceMs =
      work && record.failures?.workGeneration === workGenerationOf(work) ? record.failures.notBefore - Date.now() : 0;
    if (patienceMs > clockSlackMs && !isUrgent)
      return { requeueAfterMs: patienceMs, version: this.watches.versionOf(key) };

    const attempts = new Attempts(record, this.member.connection, (noted) => this.side.recordAttempt(key, noted));
    let inspection: Inspection | undefined;
    const inspect: Step['inspect'] = async (subject) =>
      (inspection = await this.inspector.inspect({ ...subject, key, healthRules, memory: record.health }));
    const ending = await this.#try(key, work, { attempts, inspect }, sight);
    if (!ending.work || ending.work.tombstone) this.watches.forget(key);
    else if (ending.outcome?.observed && !this.watches.covers(key, sight.live)) ending.againInMs = pollMs;
    if (!inspection) this.inspector.forget(key);
    else if (inspection.againInMs) ending.againInMs = Math.min(ending.againInMs ?? Infinity, inspection.againInMs);

    if (!sameJson(attempts.record.repairs ?? record.repairs, record.repairs)) ending.repaired = true;
    const health = inspection ? inspection.memory : record.health;
    const conclusion = conclude(
      { ...ending, live: sight.live },
      { ...attempts.record, failures: record.failures, health },
      Date.now(),
      Math.random(),
    );
    // That the object was left on purpose is remembered past its Work, or it would be taken for a stray.
    if (!ending.work && record.finished?.outcome.state === 'Left') conclusion.record ??= { finished: record.finished };
    const version = stringAt(sight.live, 'metadata', 'resourceVersion');
    if (
      !isDue &&
      !attempts.anySent &&
      conclusion.requeueAfterMs === undefined &&
      sameJson(conclusion.record ?? {}, record)
    )
      return { version };
    await this.side.saveResult(key, ending.work, conclusion);
    return { ...conclusion, version };
  }

  #look(key: ObjectKey): Sight {
    const { object, gone } = this.watches.look(key) ?? {};
    return gone ? { live: undefined, lastSeen: object } : { live: object, lastSeen: undefined };
  }

  /** Keeps `sight` up to date as it goes. */
  async #try(
    key: ObjectKey,
    first: ReleasedWork | undefined,
    { attempts, inspect }: Pick<Step, 'attempts' | 'inspect'>,
    sight: Sight,
  ): Promise<Ending> {
    const saw = (object: JsonObject | null) => {
      sight.live = object;
      this.watches.learn(key, object);
    };
    const shared = {
      member: this.member,
      namespaces: this.#namespaces,
      containers: this.#containers,
      ref: refOfKey(key),
      attempts,
      saw,
      inspect,
    };
    let work = first;
    let conflicts = 0;
    // A removal goes by a fresh read alone.
    if (!work || work.tombstone) sight.live = undefined;
    try {
      for (let reads = 0; ; reads++) {
        const result = await this.#step(key, { ...shared, ...sight }, work);
        if (result === 'LookAgain') Object.assign(sight, this.#look(key));
        else if (result?.state !== 'Read') return { work, outcome: result, conflicts, againInMs: result?.againInMs };
        else {
          if (result.conflict) conflicts++;
          if (reads >= mostReads) return { work, outcome: contested(attempts.obstacle), conflicts };
          if (conflicts > 1) await sleep(conflictPause(conflicts, Math.random()));
          const marked = result.conflict && (await this.#markIfContested({ ...shared, ...sight }, result.path));
          saw(marked || (await readObject(this.member, result.path)));
        }
        ({ work } = await this.side.load(key, commitOn(sight.live)));
      }
    } catch (error) {
      if (work?.tombstone && isMissingRight(error) && !mayHaveWritten(attempts.record))
        return { work, outcome: left(`this hub has no record of writing it, and ${error.message}`), conflicts };
      if (error instanceof MemberError)
        return { work, outcome: classify(error), conflicts, againInMs: error.details.retryAfterMs };
      if (!(error instanceof ExpressionError)) throw error;
      return { work, outcome: { state: 'Failed', reason: 'BadExpression', message: error.message }, conflicts };
    }
  }

  /** Gives a contested object its first mark. The member's answer serves as the read that the next step goes by. */
  async #markIfContested({ attempts, live, ref }: Step, path: string): Promise<JsonObject | undefined> {
    const { connection, hubName } = this.member;
    if (!attempts.isContested || connection.isDryRun) return undefined;
    if (!live || markOf(live) !== undefined || ownerOf(live, ref) !== hubName) return undefined;
    return attempts.send(marking(path, fenceOf(live))).catch((error: unknown) => {
      if (hasStatus(error, 404, 409, 415)) return undefined;
      throw error;
    });
  }

  /** A Work that is merely absent deletes nothing. */
  async #step(
    key: ObjectKey,
    step: Step,
    work: ReleasedWork | undefined,
  ): Promise<StepResult | 'LookAgain' | undefined> {
    const outside = trespass(this.member, step.ref);
    if (outside) return work?.tombstone ? removeOutside(step, outside) : work && outside;
    if (!work) return step.attempts.record.removed ? removeLateCreate(step) : undefined;
    const { finished } = step.attempts.record;
    if (finished?.workGeneration === workGenerationOf(work)) return finished.outcome;
    if (work.tombstone) return work.options.suspended ? heldBack('removed') : removeObject(step, work);

    const { discovery, schemas, hubName } = this.member;
    const { version } = splitApiVersion(work.manifest.apiVersion);
    const target = await locate(discovery, step.ref, version);
    if ('outcome' in target) return target.outcome;
    // An object that is only read bears no label to watch it by.
    const selection =
      work.options.strategy === 'ReadOnly'
        ? { namespace: step.ref.namespace }
        : { labelSelector: `${memberLabels.hub}=${hubName}`, namespace: this.member.namespaces && step.ref.namespace };
    const isNewWatch = await this.watches.follow(key, { kind: target.kind, version, ...selection });
    const refusal = this.watches.refusal(key);
    if (refusal) return classify(refusal);
    if (isNewWatch && (step.live !== undefined || this.watches.versionOf(key))) return 'LookAgain';
    return new ApplyStep(step, work, { ...target, schema: await schemas.of(target.kind, version) }).run();
  }
}
