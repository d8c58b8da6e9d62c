import { describeRef, keyOf, type ObjectRef, type RolloutStatus } from '@flotilla/core';
import { useLive } from '../hub/live.ts';
import { ObjectLink } from '../parts/lists.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Table } from '../parts/table.tsx';
import { Section } from '../parts/text.tsx';
import { Ago } from '../parts/time.tsx';
import { useUser } from '../session/user.ts';
import { PhaseBadge } from './phase-badge.tsx';
import { Stages } from './stages.tsx';
import { Steering, Undo, undoTargets } from './steering.tsx';

function History({ rollout, canSteer }: { rollout: RolloutStatus; canSteer: boolean }) {
  const targets = canSteer ? undoTargets(rollout) : [];
  if (rollout.history.length === 0) return <p className="quiet loading">It has no revision yet.</p>;
  const rows = rollout.history.toReversed().map(({ number, state, createdAt, changed, message }) => ({
    key: number,
    cells: [
      <>
        {number} {number === rollout.lastGood && <span className="quiet">last good</span>}
      </>,
      <PhaseBadge phase={state} />,
      <Ago time={createdAt} />,
      <>
        {changed.some.map((object) => (
          <p key={keyOf(object)}>
            <ObjectLink object={object} />
          </p>
        ))}
        {changed.count > changed.some.length && `and ${changed.count - changed.some.length} more`}
      </>,
      <>
        {message && <p className="prose">{message}</p>}
        {targets.includes(number) && <Undo rollout={rollout} to={number} label={`Go back to ${number}`} />}
      </>,
    ],
  }));
  return <Table label="Revisions" columns={['Revision', 'State', 'Created', 'Changed', 'Note']} rows={rows} />;
}

export function Rollout({ policy: { name, namespace } }: { policy: Pick<ObjectRef, 'name' | 'namespace'> }) {
  const status = useLive(
    ['rollout', namespace, name],
    (hub) => hub.rollout({ action: 'status', name, namespace }),
    1000,
  );
  const { namespaces } = useUser();
  return (
    <Loaded query={status}>
      {(rollout) => {
        const canSteer = namespaces?.includes(rollout.policy.namespace) ?? true;
        return (
          <>
            <Section title={describeRef(rollout.policy)} aside={canSteer && <Steering rollout={rollout} />}>
              <p className="lead" role="status">
                <PhaseBadge phase={rollout.phase} /> {rollout.message}
              </p>
              <Stages stages={rollout.stages} revision={rollout.revision} />
            </Section>
            <Section title="History">
              <History rollout={rollout} canSteer={canSteer} />
            </Section>
          </>
        );
      }}
    </Loaded>
  );
}
