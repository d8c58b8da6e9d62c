import { count, describeRef, isKind, keyOf, kinds, someOf, type HeldRemovals, type ObjectRef } from '@flotilla/core';
import { useHub, useLive } from '../hub/live.ts';
import { Action } from '../parts/action.tsx';
import { alike, ClusterNames, List, ObjectLink } from '../parts/lists.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Badge } from '../parts/marks.tsx';
import { capitalized, Section } from '../parts/text.tsx';
import { Ago } from '../parts/time.tsx';

const holdsMore = (object: ObjectRef) =>
  [kinds.namespace, kinds.crd, kinds.volumeClaim].some((kind) => isKind(object, kind));

function Hold({ hold: { id, since, reasons, removals } }: { hold: HeldRemovals }) {
  const hub = useHub();
  const objects = alike(removals, keyOf);
  const clusters = [...new Set(removals.map(({ cluster }) => cluster))];
  const what = count(removals.length, 'removal');
  const confirm = (
    <Action
      label={`Confirm ${what}`}
      look="danger"
      needs="editor"
      question={`Delete ${count(objects.length, 'object')} from ${count(clusters.length, 'cluster')}?`}
      run={() => hub.confirmHolds({ ids: [id] }).then(() => `Confirmed ${what}.`)}
    >
      <p>
        This deletes{' '}
        {someOf(
          objects.map(({ first }) => describeRef(first)),
          8,
        )}{' '}
        from {someOf(clusters, 8)}. It cannot be undone.
      </p>
      {removals.some(holdsMore) && <p>A namespace, a definition or a volume claim takes all that it holds with it.</p>}
    </Action>
  );
  return (
    <Section title={`Held removals ${id}`} aside={confirm}>
      <p className="lead">
        <Badge tone="Held" /> {capitalized(someOf(reasons))}.{' '}
        <span className="quiet">
          The brake stopped it <Ago time={since} />. To keep the objects, undo the change that dropped them.
        </span>
      </p>
      <List items={objects} first={6}>
        {({ id: key, first, all }) => (
          <li key={key}>
            <ObjectLink object={first} /> would leave <ClusterNames names={all.map(({ cluster }) => cluster)} />
          </li>
        )}
      </List>
    </Section>
  );
}

export function Holds() {
  const list = useLive(['holds'], (hub) => hub.holds());
  return <Loaded query={list}>{({ holds }) => holds.map((hold) => <Hold key={hold.id} hold={hold} />)}</Loaded>;
}
