import { accountLeftBehind } from '@flotilla/agent';
import { clusterKey, describeKey, Fault, sleep, type UnjoinRequest, type UnjoinResult } from '@flotilla/core';
import { workKey, type Change, type HubStore, type Member, type Reader } from '@flotilla/store';
import { readiness, saveStatus } from '../status/readiness.ts';
import { workStatus } from '../status/work-state.ts';
import { transact, type Writer } from '../writes/transaction.ts';
import { requireMember } from './join.ts';

const defaultPatienceSeconds = 20;
const answerMs = 8000;

/** Forgets a member. It ends in bounded time whatever the member does, and tells what is left there. */
export async function unjoin(
  store: HubStore,
  writer: Writer,
  name: string,
  request: UnjoinRequest,
): Promise<UnjoinResult> {
  const member = await transact(store, writer, ({ draft }) => {
    const found = requireMember(draft, name);
    return request.purge ? draft.put('members', { ...found, purging: true }) : found;
  });
  const purged = request.purge
    ? await awaitPurge(store, member, (request.timeoutSeconds ?? defaultPatienceSeconds) * 1000)
    : undefined;
  const answer = await store.member(member).ask({ type: 'leave' }, answerMs);

  return transact(store, writer, ({ draft }) => {
    if (draft.get('members', name)?.id !== member.id)
      throw new Fault('Conflict', `Someone else has unjoined ${name} meanwhile.`);
    const works = draft.find('works', 'cluster', name);
    const unfinished = works
      .filter(({ tombstone }) => tombstone ?? purged)
      .map((work) => ({
        object: describeKey(work.template),
        reason: workStatus(work, readiness(draft, name)).message ?? 'It was not removed in time',
      }));

    for (const { template } of works) draft.delete('works', workKey(name, template));
    saveStatus(draft, name, undefined);
    draft.delete('members', name);
    draft.delete('objects', clusterKey(name));
    const account = answer?.left ?? accountLeftBehind(store.hubName, 'No agent answered');
    return {
      removed: purged?.removed ?? 0,
      kept: works.length - unfinished.length,
      left: [...(purged?.left ?? []), ...unfinished, ...account],
    };
  });
}

/** Waits until the member has no Works, or until none has gone for `patienceMs`. */
async function awaitPurge(
  { catalog }: HubStore,
  { name }: Member,
  patienceMs: number,
): Promise<Omit<UnjoinResult, 'kept'>> {
  const result: Omit<UnjoinResult, 'kept'> = { removed: 0, left: [] };
  let deadline = Date.now() + patienceMs;
  const note = (change: Change) => {
    const event = change.table === 'events' && change.after?.cluster === name ? change.after : undefined;
    if (event?.reason === 'Removed') result.removed++;
    else if (event?.reason === 'Left') result.left.push({ object: describeKey(event.template), reason: event.message });
    else return;
    deadline = Date.now() + patienceMs;
  };
  const unsubscribe = catalog.subscribe({ changed: (changes) => changes.forEach(note), reset: () => {} });
  const hasWorks = (reader: Reader) => reader.terms('works', 'cluster').includes(name);
  while (hasWorks(catalog.current) && Date.now() < deadline) await sleep(50);
  unsubscribe();
  return result;
}
