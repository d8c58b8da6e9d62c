import type { ObjectKey, WorkState } from '@flotilla/core';
import { currentReport } from '@flotilla/scheduler';
import type { Draft, Work } from '@flotilla/store';

/** Has these templates' Works in these states tried again now. A new generation also makes their old reports void. */
export function retryWorks(
  draft: Draft,
  templates: Iterable<ObjectKey>,
  states: WorkState[],
  cluster?: string,
): Work[] {
  return [...templates]
    .flatMap((key) => draft.find('works', 'template', key))
    .filter(
      (work) =>
        (cluster ?? work.cluster) === work.cluster && states.some((state) => state === currentReport(work)?.state),
    )
    .map((work) => draft.put('works', { ...work, generation: work.generation + 1 }));
}
