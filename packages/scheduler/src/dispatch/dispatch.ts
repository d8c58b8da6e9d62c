import {
  cached,
  compareText,
  hubKinds,
  isHealthRule,
  kindKey,
  Limiter,
  Loop,
  messageOf,
  type NamedHealthRule,
} from '@flotilla/core';
import type { Change, HubStore, Member, Reader } from '@flotilla/store';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Logger } from 'pino';
import { ClusterDispatcher } from './cluster-dispatcher.ts';
import { Prerequisites } from './prerequisites.ts';

const clustersPerTurn = 10;

/** Dispatches beyond these would wait in the connection's buffer, ahead of the leader's lease and the reports. */
const mostPerConnection = 64;

function healthRulesIn(reader: Reader): NamedHealthRule[] {
  return reader
    .find('objects', 'kind', kindKey(hubKinds.healthRule))
    .flatMap(({ body }) => (isHealthRule(body) ? { ...body.spec, name: body.metadata.name } : []))
    .sort((a, b) => compareText(a.name, b.name));
}

/** Runs a dispatcher for each member, so that none waits for another, and erases the keys of those that left. */
export function startDispatch(store: HubStore, log: Logger): { stop(): Promise<void> } {
  const { catalog } = store;
  const dispatchers = new Map<string, ClusterDispatcher>();
  const limiter = new Limiter(clustersPerTurn);
  const limits = new Map<object, LimitFunction>();
  let prerequisites: Prerequisites | undefined;
  let healthRules: NamedHealthRule[] | undefined;
  const shared = {
    prerequisites: () => (prerequisites ??= new Prerequisites(catalog.current)),
    healthRules: () => (healthRules ??= healthRulesIn(catalog.current)),
    inTurn: (member: Member, run: () => Promise<void>) => {
      const limit = cached(limits, store.member(member).redis, () => pLimit(mostPerConnection));
      return limit(() => limiter.pass().then(run));
    },
  };

  const cleanUp = new Loop(() => store.eraseFormerMembers(), {
    everyMs: 60_000,
    onError: (error) => log.warn(`Cannot erase the keys of former members: ${messageOf(error)}`),
  });

  const restart = (name: string) => {
    void dispatchers.get(name)?.stop();
    dispatchers.delete(name);
    const member = catalog.current.get('members', name);
    if (member) dispatchers.set(name, new ClusterDispatcher(store, member, shared, log));
  };

  const follow = (change: Change) => {
    if (change.table === 'works') {
      const { before, after } = change;
      const work = after ?? before;
      const isReleased = before?.id !== after?.id || before?.generation !== after?.generation;
      if (work) dispatchers.get(work.cluster)?.[isReleased ? 'workChanged' : 'stateChanged'](work.template);
    }
    // A webhook may be parked behind a template that waits at the gate, and so has no Work whose change would wake it.
    if (change.table === 'bindings')
      for (const { cluster } of change.before?.waitReasons ?? []) dispatchers.get(cluster)?.stateChanged(change.key);
    if (change.table === 'objects' && [change.before, change.after].some((one) => one && isHealthRule(one.body))) {
      healthRules = undefined;
      for (const dispatcher of dispatchers.values()) dispatcher.settingsChanged();
    }
    if (change.table === 'members') {
      if (change.before?.id === change.after?.id) dispatchers.get(change.key)?.settingsChanged();
      else restart(change.key);
      if (change.before && change.before.id !== change.after?.id) cleanUp.wake();
    }
  };

  const reset = () => {
    prerequisites = undefined;
    healthRules = undefined;
    for (const name of new Set([...dispatchers.keys(), ...catalog.current.all('members').map((member) => member.name)]))
      restart(name);
    cleanUp.wake();
  };

  const unsubscribe = catalog.subscribe({
    changed: (changes) => {
      prerequisites = undefined;
      changes.forEach(follow);
    },
    reset,
  });
  reset();

  return {
    stop: async () => {
      unsubscribe();
      await Promise.all([cleanUp, ...dispatchers.values()].map((part) => part.stop()));
    },
  };
}
