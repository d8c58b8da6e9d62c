import { count, keyOf, type HeldRemovals } from '@flotilla/core';
import { Action } from '../components/action.tsx';
import type { DialogContent } from '../components/dialog.tsx';
import { useShowMore } from '../components/lists.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Badge } from '../components/marks.tsx';
import { Removals } from '../components/removals.tsx';
import { Section } from '../components/text.tsx';
import { Ago } from '../components/time.tsx';
import { useHub, useLive } from '../hub/live.ts';

function ConfirmAction({ id }: { id: string }) {
  const hub = useHub();
  const ask = async (): Promise<DialogContent> => {
    const hold = (await hub.holds()).holds.find((one) => one.id === id);
    if (!hold)
      return {
        title: 'Nothing to confirm',
        body: <p>The hold {id} has ended: it was confirmed, or its change was undone.</p>,
      };
    const { removals, digest } = hold;
    const [objects, clusters] = [new Set(removals.map(keyOf)), new Set(removals.map(({ cluster }) => cluster))];
    const what = count(removals.length, 'removal');
    return {
      title: `Confirm ${what} on ${count(clusters.size, 'cluster')}?`,
      body: (
        <>
          <p>
            This deletes {count(objects.size, 'object')} from the clusters that are named below. It cannot be undone.
            {removals.some(({ dataBearing }) => dataBearing) && ' An object that holds data takes that data with it.'}
          </p>
          <Removals removals={removals} />
        </>
      ),
      confirm: () => hub.confirmHolds({ ids: [id], shown: digest }).then(() => `Confirmed ${what}.`),
    };
  };
  return <Action label="Confirm removals" subject={id} variant="danger" needs="editor" ask={ask} />;
}

function Hold({ hold: { id, since, reasons, removals } }: { hold: HeldRemovals }) {
  const { shown, more } = useShowMore(reasons, 3);
  return (
    <Section title={`Held removals ${id}`} aside={<ConfirmAction id={id} />}>
      <p className="lead">
        <Badge tone="Held" /> The brake stopped it <Ago time={since} />, because {shown.join(', and ')}. {more}{' '}
        <span className="muted">To keep the objects, undo the change that dropped them.</span>
      </p>
      <Removals removals={removals} />
    </Section>
  );
}

export function Holds() {
  const list = useLive(['holds'], (hub) => hub.holds());
  return <Loaded query={list}>{({ holds }) => holds.map((hold) => <Hold key={hold.id} hold={hold} />)}</Loaded>;
}
