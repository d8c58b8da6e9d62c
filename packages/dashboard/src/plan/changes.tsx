import {
  describeRef,
  keyOf,
  someOf,
  type Move,
  type Plan,
  type PlannedAction,
  type PlannedTemplate,
} from '@flotilla/core';
import { groupsOf, type Shared } from '@flotilla/core/presenting';
import { useMemo } from 'react';
import { Diff } from '../parts/diff.tsx';
import { List, useFirst } from '../parts/lists.tsx';
import { Badge } from '../parts/marks.tsx';
import { capitalized, Section } from '../parts/text.tsx';

const actions: Record<PlannedAction, { sign: string; label: string }> = {
  create: { sign: '+', label: 'Create' },
  change: { sign: '~', label: 'Change' },
  adopt: { sign: '~', label: 'Adopt' },
  replace: { sign: '-', label: 'Delete and create' },
  delete: { sign: '-', label: 'Delete' },
  leave: { sign: '!', label: 'Leave there' },
  none: { sign: ' ', label: 'No write' },
};

function Change({ shared: { change, clusters, remarks } }: { shared: Shared }) {
  const { sign, label } = actions[change.action];
  return (
    <li className="stack">
      <p>
        <span className="tag" data-sign={sign}>
          {label}
        </span>{' '}
        <strong>{describeRef(change)}</strong> {change.held && <Badge tone="Held" />}{' '}
        {change.check.result === 'failed' && <Badge tone="Failing">Would fail</Badge>}
      </p>
      {[...remarks].slice(0, 10).map(([remark, where]) => (
        <p key={remark}>{where.length === clusters.length ? capitalized(remark) : `${someOf(where)}: ${remark}`}</p>
      ))}
      <Diff changes={change.diff} />
    </li>
  );
}

const fails = (changes: Shared[]) => changes.some(({ change }) => change.check.result === 'failed');

/** Each change once, under the clusters that share it. What would fail comes first. */
export function ClusterChanges({ clusters }: Pick<Plan, 'clusters'>) {
  const groups = useMemo(
    () => [...groupsOf({ clusters })].sort(([, a], [, b]) => Number(fails(b)) - Number(fails(a))),
    [clusters],
  );
  const { shown, more } = useFirst(groups, 10);
  return (
    <>
      {shown.map(([names, changes]) => (
        <Section key={names} title={`On ${someOf(changes[0]?.clusters ?? [], 6)}`}>
          <List items={changes}>{(shared, at) => <Change key={at} shared={shared} />}</List>
        </Section>
      ))}
      {more}
    </>
  );
}

export function HubChanges({ objects }: Pick<Plan, 'objects'>) {
  const changed = objects.filter(({ outcome }) => outcome !== 'unchanged');
  if (changed.length === 0) return null;
  return (
    <Section title="On the hub">
      <List items={changed}>
        {(object) => (
          <li key={keyOf(object)}>
            <details>
              <summary>
                {describeRef(object)} <span className="quiet">would be {object.outcome}</span>
              </summary>
              <Diff changes={object.diff} />
            </details>
          </li>
        )}
      </List>
    </Section>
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
  if (templates.length === 0) return null;
  return (
    <Section title="Placement">
      <List items={templates} first={10}>
        {({ draggedBy, policy, moves, ...object }) => (
          <li key={keyOf(object)} className="stack">
            <strong>{describeRef(object)}</strong>
            {draggedBy && <p>It is dragged along: {draggedBy}</p>}
            {policy?.before && policy.after && <p>It is no longer under {describeRef(policy.before)}</p>}
            {describeMoves(moves).map((text) => (
              <p key={text} className="quiet">
                {text}
              </p>
            ))}
          </li>
        )}
      </List>
    </Section>
  );
}
