import { describeRef, keyOf, type FleetStatus, type ObjectOutcome } from '@flotilla/core';

/** Lists the objects of this change that later changes have replaced. Their status says nothing about this change. */
export function supersessions(own: readonly ObjectOutcome[], { superseded = [] }: FleetStatus): string[] {
  const outcomes = new Map(superseded.length > 0 ? own.map((object) => [keyOf(object), object.outcome]) : []);
  return superseded.flatMap(({ how, by, ...ref }) => {
    const outcome = outcomes.get(keyOf(ref));
    if (outcome === undefined || outcome === 'released' || (outcome === 'deleted' && how === 'deleted')) return [];
    return by
      ? `${describeRef(ref)} was overridden since by ${describeRef(by)}`
      : `${describeRef(ref)} was ${how} since`;
  });
}
