import { count, someOf, type RolloutRequest, type RolloutStatus } from '@flotilla/core';
import type { Question } from '../components/dialog.tsx';
import { ClusterNames } from '../components/lists.tsx';
import { Notice, Prose } from '../components/text.tsx';
import { ContentChanges } from './content-changes.tsx';
import { RolloutBadges } from './phase-badge.tsx';

/* Each question is made from one status, and its order names the revision of that status. */

/** Sends an order, and gives a sentence that begins with `done`. */
export type Steer = (order: RolloutRequest, done: string) => Promise<string>;

export const nameOf = ({ policy: { name, namespace } }: RolloutStatus) => ({ name, namespace });

/** Lifts the pause or, if there is none, tries a failed revision again. The hub refuses it if any of this has changed. */
export function resumeOrder(rollout: RolloutStatus): RolloutRequest {
  const { revision, history, paused = false } = rollout;
  return { ...nameOf(rollout), action: 'resume', revision, state: history.at(-1)?.state, paused };
}

export function canTryAgain({ history, paused }: RolloutStatus): boolean {
  const state = history.at(-1)?.state;
  return !paused && (state === 'Failed' || state === 'RolledBack');
}

function nothingTo(deed: string, rollout: RolloutStatus): Question {
  const body = (
    <p>
      <RolloutBadges rollout={rollout} /> <Prose text={rollout.message} />
    </p>
  );
  return { title: `Nothing to ${deed}`, body };
}

/** @param rollout With its diff. */
export function approvalQuestion(rollout: RolloutStatus, steer: Steer): Question {
  if (!rollout.awaiting?.changes) return nothingTo('approve', rollout);
  const { revision, stage, clusters, unchangedStages, changes } = rollout.awaiting;
  return {
    title: `Approve revision ${revision} for the stage ${stage}?`,
    body: (
      <>
        <p>
          It goes on to {count(clusters.length, 'cluster')}: <ClusterNames names={clusters} />
        </p>
        {unchangedStages.length > 0 && (
          <Notice tone="Held">
            <strong>This change never ran in {someOf(unchangedStages, Infinity)}.</strong> The revision changes nothing
            there, so {unchangedStages.length > 1 ? 'those stages passed on their' : 'that stage passed on its'}{' '}
            standing record.
          </Notice>
        )}
        <ContentChanges changes={changes} />
      </>
    ),
    confirm: () => steer({ ...nameOf(rollout), action: 'approve', revision, stage, clusters }, 'Approved'),
  };
}

/** @param rollout With its diff. */
export function tryAgainQuestion(rollout: RolloutStatus, steer: Steer): Question {
  const latest = rollout.history.at(-1);
  if (!latest || !canTryAgain(rollout)) return nothingTo('try again', rollout);
  return {
    title: `Try revision ${latest.number} again?`,
    body: (
      <>
        <p>
          The same content {latest.state === 'Failed' ? 'goes on where it stood' : 'starts over'}, with new deadlines.
        </p>
        {latest.message && (
          <p className="quiet">
            Last time: <Prose text={latest.message} />
          </p>
        )}
        {latest.changes && <ContentChanges changes={latest.changes} />}
      </>
    ),
    confirm: () => steer(resumeOrder(rollout), 'Resumed'),
  };
}

/** @param to A revision, or 0 for what ran before the first. */
export function undoQuestion(rollout: RolloutStatus, steer: Steer, to = rollout.undoesTo): Question {
  if (to === undefined) return nothingTo('undo', rollout);
  const { revision } = rollout;
  return {
    title: `Take every cluster back to ${to === 0 ? 'what ran before' : `revision ${to}`}?`,
    body: (
      <p>
        The latest revision is {revision}. All clusters go back at once, without stages. What later revisions created is
        removed. The hub keeps the templates as they were applied.
      </p>
    ),
    confirm: () => steer({ ...nameOf(rollout), action: 'undo', revision, toRevision: to || undefined }, 'Undone'),
  };
}
