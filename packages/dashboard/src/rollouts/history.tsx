import { keyOf, type RolloutStatus } from '@flotilla/core';
import { useQuery } from '@tanstack/react-query';
import { ObjectLink } from '../components/lists.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Table } from '../components/table.tsx';
import { Section, MessageLine } from '../components/text.tsx';
import { Ago } from '../components/time.tsx';
import { isOutage, useHub } from '../hub/live.ts';
import { updateQuery, useLocation } from '../routing.tsx';
import { GoBack, undoTargets } from './actions.tsx';
import { ContentChanges } from './content-changes.tsx';
import { nameOf } from './dialogs.tsx';
import { PhaseBadge } from './phases.tsx';

/** A revision's content never changes, so its diff is fetched once, apart from the polled status. */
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

/** The revisions, newest first, and the diff of the revision in the URL, or else of the latest. */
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
        {message && <MessageLine className="prose" text={message} />}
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
