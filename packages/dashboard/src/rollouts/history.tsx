import { keyOf, type RolloutStatus } from '@flotilla/core';
import { useQuery } from '@tanstack/react-query';
import { isOutage, useHub } from '../hub/live.ts';
import { ObjectLink } from '../components/lists.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Table } from '../components/table.tsx';
import { Message, Section } from '../components/text.tsx';
import { Ago } from '../components/time.tsx';
import { updateQuery, useLocation } from '../routing/router.tsx';
import { ContentChanges } from './content-changes.tsx';
import { PhaseBadge } from './phase-badge.tsx';
import { nameOf } from './dialogs.tsx';
import { GoBack, undoTargets } from './actions.tsx';

/** A revision's content never changes, so its diff is asked for once, and not with each look at the rollout. */
function RevisionDiff({ rollout, number }: { rollout: RolloutStatus; number: number }) {
  const hub = useHub();
  const diff = useQuery({
    queryKey: ['diff', nameOf(rollout), number],
    queryFn: () => hub.rollout({ ...nameOf(rollout), action: 'status', diff: true }),
    select: ({ history }) => history.find((one) => one.number === number)?.changes ?? null,
    staleTime: Infinity,
    refetchInterval: ({ state }) => isOutage(state.error) && 2000,
  });
  return (
    <Section
      title={`What revision ${number} changes`}
      aside={<span className="muted">against the last good revision of its time</span>}
    >
      <Loaded query={diff}>
        {(changes) =>
          changes ? <ContentChanges changes={changes} /> : <p className="muted loading">The hub has no diff of it.</p>
        }
      </Loaded>
    </Section>
  );
}

/** The revisions, newest first, above the diff of the one that the address names, or else of the latest. */
export function History({ rollout, canAct }: { rollout: RolloutStatus; canAct: boolean }) {
  const { history, lastGood } = rollout;
  const named = Number(useLocation().query.revision);
  const chosen = history.find(({ number }) => number === named) ?? history.at(-1);
  const targets = canAct ? undoTargets(rollout) : [];
  if (!chosen) return null;
  const rows = history.toReversed().map(({ number, state, createdAt, changed, message }) => ({
    key: number,
    cells: [
      <>
        {number} {number === lastGood && <span className="muted">last good</span>}
      </>,
      <PhaseBadge phase={state} />,
      <Ago time={createdAt} />,
      <>
        {changed.some.map((object) => (
          <p key={keyOf(object)}>
            <ObjectLink object={object} />
          </p>
        ))}
        {changed.count > changed.some.length && <p>and {changed.count - changed.some.length} more</p>}
      </>,
      <div className="stack">
        {message && (
          <p className="prose">
            <Message text={message} />
          </p>
        )}
        <div className="actions">
          <button
            aria-label={`Diff of revision ${number}`}
            aria-pressed={number === chosen.number}
            onClick={() => updateQuery({ revision: String(number) })}
          >
            Diff
          </button>
          {targets.includes(number) && <GoBack rollout={rollout} to={number} />}
        </div>
      </div>,
    ],
  }));
  return (
    <>
      <Section title="History">
        <Table label="Revisions" columns={['Revision', 'State', 'Created', 'Changed', 'Note']} rows={rows} />
      </Section>
      <RevisionDiff key={chosen.number} rollout={rollout} number={chosen.number} />
    </>
  );
}
