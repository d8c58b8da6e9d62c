import type { ObjectKey } from '@flotilla/core';
import { currentReport } from '@flotilla/scheduler';
import type { Draft, Work } from '@flotilla/store';

/** Has these templates' failed Works tried again now. A new generation also makes their old reports void. */
export function retryFailed(draft: Draft, templates: Iterable<ObjectKey>): Work[] {
  return [...templates]
    .flatMap((key) => draft.find('works', 'template', key))
    .filter((work) => currentReport(work)?.state === 'Failed')
    .map((work) => draft.put('works', { ...work, generation: work.generation + 1 }));
}
