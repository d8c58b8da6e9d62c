import { compareText, describeKey, isRolloutPolicy, sameJson } from '@flotilla/core';
import type { Hold, ObjectKey } from '@flotilla/core';
import type { Edition, Rollout, Source, StoredObject, Work, Write } from '@flotilla/store';
import type { Context } from '../context.ts';
import type { Intent } from '../release/intent.ts';
import { editionAt, revisionGiven } from './editions.ts';
import { record, replay, type Present, type Recorded } from './record.ts';

/** What a cluster is given while the present content has not reached it. */
export interface Earlier {
  intent: Intent | undefined;
  source: Partial<Source>;
}

const takingBack: Intent = { action: 'remove', tombstone: {}, cause: 'dropped', brake: 'precious' };

/** The rollout policy that governs a template. One that is deleted stays under the policy that it had. */
export function rolloutOf({ reader }: Context, key: ObjectKey, ranked: readonly StoredObject[]): ObjectKey | undefined {
  if (reader.get('objects', key)) return ranked.find(({ body }) => isRolloutPolicy(body))?.key;
  const last = reader.get('staged', key)?.rollout;
  return last !== undefined && reader.get('objects', last) ? last : undefined;
}

/** Says which of one template's editions each cluster is given, during one decision. */
export class Staging {
  readonly #rollout: Rollout | undefined;
  readonly #revisionOn: (cluster: string) => number;
  readonly #recorded: Recorded;
  /** The editions that some cluster is given, but for the present one. */
  readonly #earlier = new Map<Edition | undefined, ReturnType<typeof replay>>();

  constructor(
    private readonly context: Context,
    policy: ObjectKey,
    private readonly present: Present,
  ) {
    this.#rollout = context.reader.get('rollouts', policy);
    this.#revisionOn = revisionGiven(this.#rollout);
    this.#recorded = record(context, policy, present);
    const { editions, pending } = this.#recorded;
    const given = [this.#rollout?.good ?? 0, ...(this.#rollout?.positions ?? []).map(({ revision }) => revision)];
    for (const edition of new Set(given.flatMap((revision) => editionAt(editions, revision) ?? []))) {
      if (pending ?? edition !== editions.at(-1)) this.#earlier.set(edition, replay(context, present, edition.source));
    }
  }

  /** The revisions of Works that a rollback may need. */
  get keptRevisions(): string[] {
    return this.#recorded.before?.map(({ revision }) => revision) ?? [];
  }

  /** The clusters that an earlier edition may want. */
  clusters(): string[] {
    const before = this.#recorded.before?.map(({ cluster }) => cluster) ?? [];
    return [...[...this.#earlier.values()].flatMap(({ intents }) => intents.clusters()), ...before];
  }

  /** Nothing if the cluster is given the present content. An unjoin does not wait for its stage. */
  earlierOn(cluster: string, work: Work | undefined): Earlier | undefined {
    const edition = editionAt(this.#recorded.editions, this.#revisionOn(cluster));
    const earlier = this.#earlier.get(edition);
    if (!this.context.fleet.get(cluster) || (edition && !earlier)) return undefined;
    const given = earlier ? earlier.intents.on(cluster, work) : this.#beforeFirst(cluster, work);
    // An edition in which the template is deleted knows nothing of one that was made again later.
    const intent = given?.action === 'hold' && !earlier?.source.template ? takingBack : given;
    return {
      intent: work && intent?.action === 'remove' ? this.#removal(intent, work) : intent,
      source: earlier?.source ?? {},
    };
  }

  /** Why a cluster does not get the present content. */
  hold(): Hold {
    const latest = this.#rollout?.history.at(-1);
    const name = describeKey(this.#recorded.rollout);
    if (this.#recorded.pending ?? !latest) return { kind: 'Rollout', reason: `${name} is gathering its next revision` };
    const ending = latest?.state === 'RolledBack' ? 'was rolled back' : 'has failed';
    const fate = latest?.message === undefined ? 'has not reached it yet' : `${ending}: ${latest.message}`;
    return { kind: 'Rollout', reason: `revision ${latest?.number} of ${name} ${fate}` };
  }

  writes(held: ReadonlyMap<string, Hold>): Write[] {
    const put = {
      ...this.#recorded,
      editions: this.#recorded.editions.map((edition) => ({
        revision: edition.revision,
        source: (this.#earlier.get(edition) ?? edition).source,
      })),
      holds: [...held]
        .flatMap(([cluster, { kind, reason }]) => (kind === 'Removing' ? [] : { cluster, kind, reason }))
        .sort((a, b) => compareText(a.cluster, b.cluster)),
      watches: [...new Set([...this.#earlier.values()].flatMap(({ watches }) => watches))].sort(compareText),
    };
    const stored = this.context.reader.get('staged', put.template);
    return sameJson({ ...put, version: stored?.version }, stored) ? [] : [{ table: 'staged', put }];
  }

  #beforeFirst(cluster: string, work: Work | undefined): Intent | undefined {
    const { before } = this.#recorded;
    const had = before?.find((one) => one.cluster === cluster);
    const manifest = had && this.context.reader.get('revisions', had.revision)?.manifest;
    if (had && manifest) {
      const { templateUid, options, dependencies, share } = had;
      return { action: 'write', content: { templateUid, manifest, options, dependencies, share } };
    }
    // Of a template that is older than its editions, it is not known why a cluster has it.
    if (before || !work || work.tombstone) return undefined;
    return takingBack;
  }

  /** An order to keep a copy does not wait for its stage. And a rollback leaves what a revision may have taken over. */
  #removal(intent: Extract<Intent, { action: 'remove' }>, { cluster, options, mayBeAdopted }: Work): Intent {
    const { source, intents } = this.present;
    const tombstone = intents.reasonToKeep(intent.departure);
    if (tombstone) return { ...intent, tombstone };
    const isTakenBack =
      intent.cause === 'dropped' && !intent.departure && source.template && intents.clusters().includes(cluster);
    if (!isTakenBack) return intent;
    const keep =
      intent.tombstone.keep ??
      ((mayBeAdopted ?? options.overwrite) ? 'the revision may have taken it over' : undefined);
    return { ...intent, tombstone: { keep }, brake: 'precious' };
  }
}
