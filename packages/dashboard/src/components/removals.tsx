import { count, describeRef, groupRemovals, keyOf, type ObjectRemoval, type RemovalGroup } from '@flotilla/core';
import { ClusterNames, List, useShowMore } from './lists.tsx';
import { Badge } from './marks.tsx';

function Group({ group: { dataBearing, objects, clusters } }: { group: RemovalGroup }) {
  const { shown, more } = useShowMore(objects, dataBearing ? Infinity : 5);
  return (
    <li className="stack">
      <p>
        {dataBearing && <Badge tone="Failing">Holds data</Badge>} <strong>{count(objects.length, 'object')}</strong>{' '}
        would leave <ClusterNames names={clusters} />
      </p>
      <ul className="objects">
        {shown.map((object) => (
          <li key={keyOf(object)}>{describeRef(object)}</li>
        ))}
      </ul>
      {more}
    </li>
  );
}

/** What leaves which clusters. Data-bearing objects come first, and are never behind "Show more". */
export function Removals({ removals }: { removals: readonly ObjectRemoval[] }) {
  const groups = groupRemovals(removals);
  return (
    <List items={groups} first={groups.filter(({ dataBearing }) => dataBearing).length + 5}>
      {(group) => <Group key={`${group.dataBearing} ${group.clusters.join()}`} group={group} />}
    </List>
  );
}
