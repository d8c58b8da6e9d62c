import { sameJson, type Resource, type WaitReason } from '@flotilla/core';
import { unvaried, type Work } from '@flotilla/store';
import type { Intent } from '../intent/intent.ts';

/** What one variant asks of one cluster. */
export interface Claim {
  variant: string | undefined;
  /** What the variant gives the cluster now. Under a rollout, that may be an earlier snapshot. */
  intent: Intent | undefined;
  /** What the variant gives it once no rollout is in the way. */
  wanted: Intent | undefined;
  /** The cluster's Work has this variant's content. */
  isOwner: boolean;
}

export interface Ruling<C> {
  /** The claim whose placements and snapshots the gate goes by. */
  claim: C;
  intent: Intent | undefined;
  /** The variants that the Work belongs to once the intent is followed. Absent if they stay as they are. */
  owners?: string[];
}

type Write = Extract<Intent, { action: 'write' }>;

const nameOf = ({ variant = unvaried }: Claim) => variant;

const describe = ({ variant }: Claim) => variant ?? 'the object as it was before it had variants';

const waiting = (kind: WaitReason['kind'], reason: string): Intent => ({ action: 'wait', wait: { kind, reason } });

/** Equal bodies agree even if the variants' shares of the replicas differ. */
function agree(a: Write, b: Write): boolean {
  return (
    sameJson(a.content.manifest, b.content.manifest) ||
    (a.origin.body !== undefined && sameJson(a.origin.body, b.origin.body))
  );
}

function writesOf<C extends Claim>(claims: readonly C[], which: 'intent' | 'wanted'): { claim: C; write: Write }[] {
  return claims.flatMap((claim) => {
    const write = claim[which];
    return write?.action === 'write' ? { claim, write } : [];
  });
}

/** The first two claims that would give the cluster different contents. */
function clashOf<C extends Claim>(claims: readonly C[], which: 'intent' | 'wanted'): [C, C] | undefined {
  const [first, ...rest] = writesOf(claims, which);
  const other = first && rest.find(({ write }) => !agree(first.write, write));
  return other && [first.claim, other.claim];
}

/** As for an object that applications share: the largest share serves them all, and any may overwrite or bring dependencies. */
function merged<C extends Claim>(
  writes: readonly { claim: C; write: Write }[],
): { claim: C; intent: Write } | undefined {
  const shareOf = ({ write }: { write: Write }) => write.content.share ?? 2 ** 31;
  const [largest] = writes.toSorted((a, b) => shareOf(b) - shareOf(a));
  if (!largest) return undefined;
  const contents = [largest, ...writes].map(({ write }) => write.content);
  const { options } = contents.find((one) => one.options.overwrite) ?? largest.write.content;
  const dependencies = contents.find((one) => one.dependencies)?.dependencies;
  return {
    claim: largest.claim,
    intent: { ...largest.write, content: { ...largest.write.content, options, dependencies } },
  };
}

/** Of several variants' removals, one that leaves the copy on its member goes first, and then one that the brake judges. */
function mildest<C extends Claim>(removals: readonly C[]): C | undefined {
  const rank = ({ intent }: C) =>
    intent?.action === 'remove' ? 2 * Number(!!intent.tombstone.keep) + Number(!!intent.brake) : 0;
  return removals.toSorted((a, b) => rank(b) - rank(a))[0];
}

/**
 * Decides what a cluster gets from a template's variants. A write goes before a removal, so a copy that changes its
 * variant is updated in place. A cluster that would get two contents gets neither.
 * @param running The manifest of the cluster's Work, unless that is being removed.
 */
export function arbitrate<C extends Claim>(
  claims: readonly [C, ...C[]],
  work: Work | undefined,
  running: Resource | undefined,
): Ruling<C> {
  const follow = (claim: C): Ruling<C> => ({ claim, intent: claim.intent });
  const removals = claims.filter(({ intent }) => intent?.action === 'remove');
  const writes = writesOf(claims, 'intent');
  const write = merged(writes);
  // An object that was deleted and made again is a new object.
  if (write && work && work.templateUid !== write.intent.content.templateUid && removals[0]) return follow(removals[0]);

  const isStuck = ({ intent, isOwner }: C) =>
    intent?.action === 'wait' &&
    (intent.wait.kind === 'OverrideFailed' || (intent.wait.kind === 'Unrendered' && isOwner));
  const stuck = claims.find(isStuck);
  if (stuck) return follow(stuck);

  // An owner that neither writes nor removes, such as one whose policy is gone, keeps the copy as it is.
  const keepers = claims.filter(({ intent, isOwner }) => isOwner && running && (!intent || intent.action === 'wait'));
  const [keeper] = keepers;
  if (write) {
    const isKeptOut = keeper !== undefined && !sameJson(running, write.intent.content.manifest);
    const lasting = clashOf(claims, 'wanted');
    const clash = clashOf(claims, 'intent') ?? (isKeptOut ? [keeper, write.claim] : undefined);
    if (!clash) return { ...write, owners: [...writes.map(({ claim }) => claim), ...keepers].map(nameOf) };
    const names = (lasting ?? clash).map(describe).join(' and from ');
    const intent =
      (lasting ?? isKeptOut)
        ? waiting('Conflict', `it would get two contents, from ${names}; make them the same, or send only one there`)
        : waiting(
            'Prerequisite',
            `it would get two contents, from ${names}, until their rollouts have both reached it`,
          );
    return { claim: clash.find(({ isOwner }) => isOwner) ?? clash[0], intent };
  }
  if (keeper) return { ...follow(keeper), owners: keepers.map(nameOf) };

  const removal = mildest(removals);
  // The copy stays for a variant that takes it over once its rollout arrives.
  const successor = claims.find((claim) => claim.wanted?.action === 'write' && !removals.includes(claim));
  const kept = removals.find(({ intent }) => intent?.action === 'remove' && intent.onlyIfReplaced);
  if (kept) return { claim: kept, intent: undefined };
  if (removal) return follow(successor ?? removal);
  return follow(claims.find(({ intent }) => intent) ?? claims.find(({ isOwner }) => isOwner) ?? claims[0]);
}
