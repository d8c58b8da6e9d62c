import { describeRef, keyOf, someOf, type Move, type Plan, type PlannedTemplate } from '@flotilla/core';
import { groupSharedChanges, type SharedChange } from '@flotilla/core/presenting';
import { useMemo } from 'react';
import { ActionTag, mostDrasticFirst } from '../components/action-tag.tsx';
import { Diff } from '../components/diff.tsx';
import { useShowMore, ListSection } from '../components/lists.tsx';
import { Badge } from '../components/marks.tsx';
import { Message } from '../components/text.tsx';
import { asSentence } from '../components/wording.ts';

function Change({ shared: { change, clusters, remarks } }: { shared: SharedChange }) {
  const { shown, more } = useShowMore([...remarks], 10);
  return (
    <li className="stack">
      <p>
        <ActionTag action={change.action} /> <strong>{describeRef(change)}</strong>{' '}
        {change.held && <Badge tone="Held" />}{' '}
        {change.check.result === 'failed' && <Badge tone="Failing">Would fail</Badge>}
      </p>
      {shown.map(([remark, where]) => (
        <p key={remark}>
          <Message text={where.length === clusters.length ? asSentence(remark) : `${someOf(where)}: ${remark}`} />
        </p>
      ))}
      {more}
      <Diff changes={change.diff} />
    </li>
  );
}

const fails = ({ change }: SharedChange) => change.check.result === 'failed';

function worstFirst(left: SharedChange, right: SharedChange): number {
  return Number(fails(right)) - Number(fails(left)) || mostDrasticFirst(left.change, right.change);
}

/** Each change once, under the clusters that share it. What would fail comes first. */
export function ClusterChanges({ clusters }: Pick<Plan, 'clusters'>) {
  const groups = useMemo(
    () => [...groupSharedChanges({ clusters })].sort(([, a], [, b]) => Number(b.some(fails)) - Number(a.some(fails))),
    [clusters],
  );
  const { shown, more } = useShowMore(groups, 10);
  return (
    <>
      {shown.map(([names, changes]) => (
        <ListSection
          key={names}
          title={`On ${someOf(changes[0]?.clusters ?? [], 6)}`}
          items={changes.toSorted(worstFirst)}
          first={Math.max(20, changes.filter(fails).length)}
        >
          {(shared, at) => <Change key={at} shared={shared} />}
        </ListSection>
      ))}
      {more}
    </>
  );
}

export function HubChanges({ objects }: Pick<Plan, 'objects'>) {
  const changed = objects.filter(({ outcome }) => outcome !== 'unchanged');
  return (
    <ListSection title="On the hub" items={changed}>
      {(object) => (
        <li key={keyOf(object)}>
          <details>
            <summary>
              {describeRef(object)} <span className="muted">would be {object.outcome}</span>
            </summary>
            <Diff changes={object.diff} />
          </details>
        </li>
      )}
    </ListSection>
  );
}

/** `eu-1 (2 → 5)`, or just the name where replicas are not divided. */
function describeMove({ cluster, change, before, after }: Move): string {
  const none = change === 'scaled' ? 'all' : 0;
  return (before ?? after) === undefined ? cluster : `${cluster} (${before ?? none} → ${after ?? none})`;
}

function describeMoves(moves: readonly Move[]): string[] {
  return Object.entries({ added: 'Goes to', removed: 'Leaves', scaled: 'Is scaled on' }).flatMap(([change, verb]) => {
    const own = moves.filter((move) => move.change === change);
    return own.length > 0 ? `${verb} ${someOf(own.map(describeMove), 12)}` : [];
  });
}

export function Placements({ templates }: { templates: PlannedTemplate[] }) {
  return (
    <ListSection title="Placement" items={templates} first={10}>
      {({ draggedBy, policy, moves, ...object }) => (
        <li key={keyOf(object)} className="stack">
          <strong>{describeRef(object)}</strong>
          {draggedBy && <p>It is dragged along: {draggedBy}</p>}
          {policy?.before && policy.after && <p>It is no longer under {describeRef(policy.before)}</p>}
          {describeMoves(moves).map((text) => (
            <p key={text} className="muted">
              {text}
            </p>
          ))}
        </li>
      )}
    </ListSection>
  );
}
