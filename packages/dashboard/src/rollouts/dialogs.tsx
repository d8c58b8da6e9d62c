import { count, someOf, type RolloutRequest, type RolloutStatus } from '@flotilla/core';
import type { DialogContent } from '../components/dialog.tsx';
import { ClusterNames } from '../components/lists.tsx';
import { Notice, Message } from '../components/text.tsx';
import { ContentChanges } from './content-changes.tsx';
import { RolloutBadges } from './phases.tsx';

/* Each dialog is built from one status, and its request names that status's revision. */

/** Sends a request, and returns a sentence that begins with `done`. */
export type SendRequest = (request: RolloutRequest, done: string) => Promise<string>;

export const nameOf = ({ policy: { name, namespace } }: RolloutStatus) => ({ name, namespace });

/** Lifts the pause or, if there is none, retries a failed revision. The hub refuses if these fields are out of date. */
export function resumeRequest(rollout: RolloutStatus): RolloutRequest {
  const { revision, history, paused = false } = rollout;
  return { ...nameOf(rollout), action: 'resume', revision, state: history.at(-1)?.state, paused };
}

export function canTryAgain({ history, paused }: RolloutStatus): boolean {
  const state = history.at(-1)?.state;
  return !paused && (state === 'Failed' || state === 'RolledBack');
}

function nothingTo(verb: string, rollout: RolloutStatus): DialogContent {
  const body = (
    <p>
      <RolloutBadges rollout={rollout} /> <Message text={rollout.message} />
    </p>
  );
  return { title: `Nothing to ${verb}`, body };
}

/** @param rollout A status that was read with `diff: true`. */
export function approvalDialog(rollout: RolloutStatus, send: SendRequest): DialogContent {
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
    confirm: () => send({ ...nameOf(rollout), action: 'approve', revision, stage, clusters }, 'Approved'),
  };
}

/** @param rollout A status that was read with `diff: true`. */
export function tryAgainDialog(rollout: RolloutStatus, send: SendRequest): DialogContent {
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
          <p className="muted">
            Last time: <Message text={latest.message} />
          </p>
        )}
        {latest.changes && <ContentChanges changes={latest.changes} />}
      </>
    ),
    confirm: () => send(resumeRequest(rollout), 'Resumed'),
  };
}

/** @param to A revision, or 0 for what ran before the first. */
export function undoDialog(rollout: RolloutStatus, send: SendRequest, to = rollout.undoesTo): DialogContent {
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
    confirm: () => send({ ...nameOf(rollout), action: 'undo', revision, toRevision: to || undefined }, 'Undone'),
  };
}
