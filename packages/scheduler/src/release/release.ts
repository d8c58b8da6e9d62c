import { sameRecord, type ObjectKey, type WaitReason } from '@flotilla/core';
import type { DesiredState, Placement, Target, Tombstone, Work, WorkOptions } from '@flotilla/store';
import type { Context, Requeue } from '../context.ts';
import type { Content, Intent, Intents } from '../intent/intent.ts';
import type { Staging } from '../staging/staging.ts';
import { awaitedSuccessors } from '../succession/moves.ts';
import type { Removal } from '../succession/removal-order.ts';
import { currentReport } from '../works/health.ts';
import { brakeMarks, brakeWait, unjudged, type ProposedRemoval } from './brake-wait.ts';
import { gate, givesUp, type Situation } from './gate.ts';
import type { Manifests } from './manifests.ts';
import { orderedRemoval } from './ordered-removal.ts';
import { hasContent, saveWork, type WorkContent } from './save-work.ts';

/** A wait reason, with the change that the cluster gets when the wait ends. */
export interface WaitingChange extends WaitReason {
  next?: Pick<Content, 'manifest' | 'options' | 'dependencies'> | 'removal';
  tombstone?: Tombstone;
}

export interface Releasing {
  desired: DesiredState;
  requeue: Requeue;
  key: ObjectKey;
  intents: Intents;
  staging: Staging | undefined;
  manifests: Manifests;
  applications: string[];
  /** The hub cannot tell yet whether the kind has replicas to divide. Agents then look for the kind, and write nothing. */
  isOfUnknownKind: boolean;
  suspensionOn: (cluster: string) => string | undefined;
}

type Change = Situation['change'];

function withNext(wait: WaitReason, change: Intent): WaitingChange {
  if (change.action === 'remove') return { ...wait, next: 'removal', tombstone: change.tombstone };
  return change.action === 'write' ? { ...wait, next: change.content } : wait;
}

const isBlocking = (wait: WaitReason | undefined) => wait?.kind === 'OverrideFailed' || wait?.kind === 'Suspended';

/** Takes one template's intent for each cluster through the gate, and collects the resulting Works. */
export class Release {
  /** By cluster. An unchanged Work is the stored row itself. */
  readonly works: Map<string, Work>;
  readonly waitReasons = new Map<string, WaitingChange>();
  readonly proposals: ProposedRemoval[] = [];
  /** The intent that was followed for each cluster. Under a rollout, it may come from an earlier snapshot. */
  readonly given = new Map<string, Intent | undefined>();
  readonly removals: Removal[] = [];
  readonly #proposed = new Set<string>();
  /** The clusters that have waited for a suspension or a failing override. */
  readonly #blocked = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly releasing: Releasing,
    private readonly stored: ReadonlyMap<string, Work>,
  ) {
    this.works = new Map(stored);
    const { intents, staging } = releasing;
    const clusters = [...new Set([...intents.clusters(), ...(staging?.clusters() ?? []), ...stored.keys()])];
    const steps = clusters.map((cluster) => {
      const earlier = staging?.earlierOn(cluster, stored.get(cluster));
      return { cluster, earlier, intent: earlier ? earlier.intent : intents.on(cluster, stored.get(cluster)) };
    });
    // Clusters that lose a copy or replicas come last, so that the gate sees what the others get in this decision.
    for (const { cluster, earlier, intent } of steps.sort((a, b) => this.#turnOf(a) - this.#turnOf(b))) {
      this.given.set(cluster, intent);
      const work = this.#follow(cluster, intent, (earlier ?? releasing).desired);
      const wanted = earlier && intents.on(cluster, work);
      const isBehind = staging && wanted && (staging.isInherited(cluster) || this.#wouldChange(cluster, wanted, work));
      const awaited = isBehind && !staging.isWithdrawn ? wanted : undefined;
      if (isBehind) this.#awaitStage(cluster, staging, wanted, work);
      if (!work) continue;
      // The brake's verdict covers one removal. It is cleared when neither the intent nor a waiting revision wants that.
      const hasLapsed = work.brake && intent?.action !== 'remove' && awaited?.action !== 'remove';
      const kept = this.#withAwaited(work, stored.get(cluster), isBehind ? (awaited ?? 'withdrawn') : undefined);
      this.works.set(cluster, hasLapsed ? { ...kept, brake: undefined } : kept);
    }
  }

  /**
   * Tells a suspended Work which manifest waits for its stage, so that a matching hand edit survives the resume. After
   * the resume, the field stays until the Work gets new content or nothing waits any more.
   */
  #withAwaited(work: Work, stored: Work | undefined, next: Intent | 'withdrawn' | undefined): Work {
    const { manifests } = this.releasing;
    const isSuspended = work.options.suspended ?? stored?.options.suspended;
    const waiting = () =>
      typeof next === 'object' && next.action === 'write' ? manifests.idOf(next.content.manifest) : undefined;
    const lasts = next !== undefined && work.manifestId === stored?.manifestId;
    const awaited = isSuspended && next !== 'withdrawn' ? waiting() : lasts ? work.awaitedManifestId : undefined;
    if (awaited === work.awaitedManifestId) return work;
    return { ...work, awaitedManifestId: awaited, generation: (stored?.generation ?? 0) + 1 };
  }

  /** Records the wait for a stage. The brake judges a staged removal at once, together with those of other stages. */
  #awaitStage(cluster: string, staging: Staging, wanted: Intent, work: Work | undefined): void {
    const why = staging.whyWaiting();
    const braked = wanted.action === 'wait' || staging.isWithdrawn ? undefined : brakeWait({ change: wanted, work });
    if (wanted.action !== 'wait') this.#propose(cluster, wanted, braked);
    const reason = braked ? `${why}; besides, ${braked.reason}` : why;
    this.#wait(cluster, withNext({ kind: 'Rollout', reason }, wanted));
  }

  #propose(cluster: string, change: Change, wait: WaitReason | undefined): void {
    if (wait !== unjudged || this.#proposed.has(cluster) || change.action !== 'remove' || !change.brake) return;
    this.#proposed.add(cluster);
    this.proposals.push({ cluster, template: this.releasing.key, level: change.brake });
  }

  #wait(cluster: string, wait: WaitingChange): void {
    this.waitReasons.set(cluster, wait);
    if (isBlocking(wait)) this.#blocked.add(cluster);
  }

  #turnOf({ cluster, intent }: { cluster: string; intent: Intent | undefined }): number {
    if (intent?.action !== 'write') return intent?.action === 'remove' ? 2 : 0;
    return Number(givesUp({ change: intent, work: this.works.get(cluster) }));
  }

  #blockedGainer(placements: readonly Placement[]): string | undefined {
    if (this.#blocked.size === 0) return undefined;
    const isBlocked = ({ cluster, replicas = 0 }: Target) => {
      const work = this.works.get(cluster);
      return isBlocking(this.waitReasons.get(cluster)) && (!work || replicas > (work.share ?? Infinity));
    };
    return placements.flatMap(({ targets }) => targets).find(isBlocked)?.cluster;
  }

  /** Sets the clusters that a move waits for. A failover is exempt, because its purge mode decides that. */
  #withSuccessors(own: Work, intent: Intent | undefined, placements: readonly Placement[]): Work {
    const { staging } = this.releasing;
    // New content must follow the order of the stages, even where it comes with a smaller share.
    const isExempt = (change: Change) => (change.action === 'write' ? staging?.hasNewContent : change.departure);
    const isMove =
      intent &&
      intent.action !== 'wait' &&
      !own.tombstone &&
      givesUp({ change: intent, work: own }) &&
      !isExempt(intent);
    const successors = isMove
      ? awaitedSuccessors({ own, placements, before: this.stored, now: this.works, isStaged: staging !== undefined })
      : undefined;
    return sameRecord(successors, own.successors) ? own : { ...own, successors };
  }

  #follow(
    cluster: string,
    intent: Intent | undefined,
    { placements = [], missing, deletions = [] }: Partial<DesiredState>,
  ): Work | undefined {
    const { context, releasing } = this;
    const last = this.works.get(cluster);
    const removal = last && intent?.action === 'remove' ? orderedRemoval(intent, last, deletions) : undefined;
    const ordered = last?.removalOrder && !removal ? { ...last, removalOrder: undefined } : last;
    const work = ordered && this.#withSuccessors(ordered, intent, placements);
    const suspension = releasing.suspensionOn(cluster);
    const passes = (change: Change) => {
      const wait = gate({
        cluster,
        change,
        work,
        placements,
        suspension,
        missing,
        requeue: releasing.requeue,
        copyOn: (other) => this.#copyOn(other),
        blockedGainer: () => this.#blockedGainer(placements),
        followsWrites: removal !== undefined,
        isNeededUnder: (policy) => context.policyWorkloads.mayNeed(releasing.key, policy, cluster),
      });
      if (wait) this.#wait(cluster, withNext(wait, change));
      this.#propose(cluster, change, wait);
      if (removal && wait?.kind === 'Replacement') this.removals.push(removal);
      return !wait;
    };

    if (intent?.action === 'wait') this.#wait(cluster, intent.wait);
    const awaitsKind = releasing.isOfUnknownKind && intent?.action === 'write' && !work?.everApplied;
    const suspended = suspension !== undefined || awaitsKind ? true : undefined;
    if (intent?.action === 'write' && this.#wouldChange(cluster, intent, work) && passes(intent))
      return saveWork(context, work, this.#contentOf(cluster, intent.content, suspended)).work;
    if (!work) return undefined;

    const options = work.tombstone ? { ...work.options, suspended } : this.#withWriteLimits(work.options, suspended);
    if (intent?.action === 'remove' && !work.tombstone && passes(intent)) {
      const marks = brakeMarks(intent, work);
      const tombstone = { ...intent.tombstone, at: context.now, applications: releasing.applications, ...marks };
      const generation = work.generation + 1;
      return { ...work, options, generation, brake: undefined, removalOrder: undefined, tombstone };
    }
    return sameRecord(options, work.options) ? work : { ...work, options, generation: work.generation + 1 };
  }

  /** A suspension and the ReadOnly strategy reach a Work even while its other changes wait. */
  #withWriteLimits(options: WorkOptions, suspended: boolean | undefined): WorkOptions {
    const { strategy } = this.releasing.desired.rules;
    if (strategy === 'ReadOnly') return { ...options, strategy, suspended };
    return options.suspended === suspended ? options : { ...options, suspended };
  }

  #contentOf(cluster: string, content: Content, suspended: boolean | undefined): WorkContent {
    return {
      cluster,
      template: this.releasing.key,
      templateUid: content.templateUid,
      manifestId: this.releasing.manifests.idOf(content.manifest),
      options: this.#withWriteLimits(content.options, suspended),
      dependencies: content.dependencies,
      share: content.share,
    };
  }

  #wouldChange(cluster: string, intent: Intent, work: Work | undefined): boolean {
    if (intent.action === 'wait') return intent.wait.kind === 'OverrideFailed';
    const isLive = work !== undefined && !work.tombstone;
    if (intent.action === 'remove') return isLive;
    return !isLive || !hasContent(work, this.#contentOf(cluster, intent.content, work.options.suspended));
  }

  #copyOn(cluster: string): ReturnType<Situation['copyOn']> {
    const work = this.works.get(cluster);
    if (!work) return 'none';
    if (this.context.fleet.get(cluster)?.down !== false) return 'unreachable';
    const isCurrent = !work.tombstone && (this.waitReasons.get(cluster)?.kind ?? 'Rollout') === 'Rollout';
    return isCurrent && currentReport(work)?.observed?.health.status === 'Healthy' ? 'healthy' : 'unhealthy';
  }
}
