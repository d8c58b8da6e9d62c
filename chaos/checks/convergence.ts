import { foreign, protectedName, emptyState, wantedOn, type State } from '../changes/application.ts';
import { isObservationOf, type Copy, type History } from './history.ts';
import { copies, type Violation } from './order.ts';

/** The last acknowledged state, and the states of later writes whose outcome is unknown. */
function possibleStates({ entries }: History): State[] {
  const writes = entries.filter((entry) => entry.type === 'write').filter(({ outcome }) => outcome !== 'refused');
  const last = writes.findLastIndex(({ outcome }) => outcome === 'acknowledged');
  return [writes[last]?.state ?? emptyState, ...writes.slice(last + 1).map(({ state }) => state)];
}

function differs({ entries }: History, copy: Copy, state: State): boolean {
  const wanted = wantedOn(copy.cluster, copy.name, state);
  if (copy.name === foreign || (copy.name === protectedName && wanted === undefined)) return false;
  return entries.findLast((entry) => isObservationOf(copy, entry))?.content !== wanted;
}

/** Empty if all members match the same possible state. Otherwise the copies that differ from the closest one. */
export function mismatches(history: History): Violation[] {
  const [nearest = []] = possibleStates(history)
    .map((state) => copies.filter((copy) => differs(history, copy, state)))
    .sort((a, b) => a.length - b.length);
  return nearest.map((copy) => ({
    message: `${history.application}/${copy.name} on ${copy.cluster} is not as the last write left it`,
    log: history.logOf(copy),
  }));
}
