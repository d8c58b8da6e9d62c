import { count, someOf, type RolloutStatus } from '@flotilla/core';
import { useHub } from '../hub/live.ts';
import { Action } from '../parts/action.tsx';

type Order = { action: 'approve' | 'pause' | 'resume' } | { action: 'undo'; toRevision?: number };
type Props = { rollout: RolloutStatus };

function useOrder({ policy: { name, namespace } }: RolloutStatus) {
  const hub = useHub();
  return (order: Order, done: string) => async () => {
    const { message } = await hub.rollout({ name, namespace, ...order });
    return `${done}. ${message}`;
  };
}

function Approve({ rollout }: Props) {
  const order = useOrder(rollout);
  const stage = rollout.stages.find(
    ({ approval, state, clusters }) => approval === 'Needed' && state !== 'Done' && clusters.length > 0,
  );
  const clusters = stage?.clusters.map(({ name }) => name) ?? [];
  const question = `Approve revision ${rollout.revision} for ${stage ? `the stage ${stage.name}` : 'the next stage'}?`;
  return (
    <Action
      label="Approve"
      look="primary"
      needs="editor"
      question={question}
      run={order({ action: 'approve' }, 'Approved')}
    >
      <p>
        It goes on to {count(clusters.length, 'cluster')}: {someOf(clusters, 8)}.
      </p>
    </Action>
  );
}

function PauseOrResume({ rollout }: Props) {
  const order = useOrder(rollout);
  const { phase, revision } = rollout;
  if (phase === 'Failed' || phase === 'RolledBack') {
    return (
      <Action
        label="Try again"
        needs="editor"
        question={`Try revision ${revision} again?`}
        run={order({ action: 'resume' }, 'Resumed')}
      >
        <p>The same content {phase === 'Failed' ? 'goes on where it stood' : 'starts over'}, with new deadlines.</p>
      </Action>
    );
  }
  return phase === 'Paused' ? (
    <Action label="Resume" needs="editor" run={order({ action: 'resume' }, 'Resumed')} />
  ) : (
    <Action label="Pause" needs="editor" run={order({ action: 'pause' }, 'Paused')} />
  );
}

/** The revisions that the hub can go back to, oldest first. */
export function undoTargets({ history, lastGood }: RolloutStatus): number[] {
  const isUnfinished = ['Progressing', 'Failed'].includes(history.at(-1)?.state ?? '');
  const good = history.filter(({ state, number }) => state === 'Complete' && (isUnfinished || number !== lastGood));
  return good.map(({ number }) => number);
}

/** The order names its revision, so it cannot go further back than the dialog said, whatever happens meanwhile. */
export function Undo({ rollout, to, label }: Props & { to?: number; label: string }) {
  const order = useOrder(rollout);
  const target = to === undefined ? 'what ran before' : `revision ${to}`;
  return (
    <Action
      label={label}
      look="danger"
      needs="editor"
      question={`Take every cluster back to ${target}?`}
      run={order({ action: 'undo', toRevision: to }, 'Undone')}
    >
      <p>
        They all go back at once, without stages. What later revisions created is removed. The hub keeps the templates
        as they were applied.
      </p>
    </Action>
  );
}

export function Steering({ rollout }: Props) {
  const to = undoTargets(rollout).at(-1);
  const latest = rollout.history.at(-1)?.state;
  // After a rollback there is nothing to undo, and the history offers the earlier revisions.
  const canUndo = latest !== 'RolledBack' && (to !== undefined || latest === 'Progressing' || latest === 'Failed');
  return (
    <div className="actions">
      {rollout.phase === 'AwaitingApproval' && <Approve rollout={rollout} />}
      <PauseOrResume rollout={rollout} />
      {canUndo && <Undo rollout={rollout} to={to} label="Undo" />}
    </div>
  );
}
