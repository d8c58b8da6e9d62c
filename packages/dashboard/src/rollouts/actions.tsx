import type { RolloutStatus } from '@flotilla/core';
import { useHub } from '../hub/live.ts';
import { Action } from '../components/action.tsx';
import type { Question } from '../components/dialog.tsx';
import { approvalQuestion, canTryAgain, nameOf, resumeOrder, tryAgainQuestion, undoQuestion } from './dialogs.tsx';
import type { Steer } from './dialogs.tsx';

function useSteering(rollout: RolloutStatus) {
  const hub = useHub();
  const steer: Steer = async (order, done) => `${done}. ${(await hub.rollout(order)).message}`;
  /** Each time that a dialog asks, it reads the rollout afresh. */
  const asking = (questionOf: (status: RolloutStatus, send: Steer) => Question, options?: { diff: true }) => async () =>
    questionOf(await hub.rollout({ ...nameOf(rollout), action: 'status', ...options }), steer);
  return { steer, asking };
}

/** The revisions that the hub can go back to, oldest first. */
export function undoTargets({ history, lastGood }: RolloutStatus): number[] {
  const isUnfinished = ['Progressing', 'Failed'].includes(history.at(-1)?.state ?? '');
  const good = history.filter(({ state, number }) => state === 'Complete' && (isUnfinished || number !== lastGood));
  return good.map(({ number }) => number);
}

export function GoBack({ rollout, to }: { rollout: RolloutStatus; to: number }) {
  const ask = useSteering(rollout).asking((status, steer) => undoQuestion(status, steer, to));
  return <Action label={`Go back to ${to}`} look="danger" needs="editor" ask={ask} />;
}

export function Steering({ rollout }: { rollout: RolloutStatus }) {
  const { steer, asking } = useSteering(rollout);
  const pause = () => steer({ ...nameOf(rollout), action: 'pause' }, 'Paused');
  const resume = () => steer(resumeOrder(rollout), 'Resumed');
  return (
    <div className="actions">
      {rollout.awaiting && (
        <Action label="Approve" look="primary" needs="editor" ask={asking(approvalQuestion, { diff: true })} />
      )}
      {canTryAgain(rollout) ? (
        <Action label="Try again" needs="editor" ask={asking(tryAgainQuestion, { diff: true })} />
      ) : (
        <Action label={rollout.paused ? 'Resume' : 'Pause'} needs="editor" run={rollout.paused ? resume : pause} />
      )}
      {rollout.undoesTo !== undefined && (
        <Action label="Undo" look="danger" needs="editor" ask={asking(undoQuestion)} />
      )}
    </div>
  );
}
