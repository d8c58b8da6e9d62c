import { refOfKey } from '@flotilla/core';
import type { Confirmation, ObjectKey, Preview, RetryRequest, RetryResult, WorkState } from '@flotilla/core';
import type { Draft, Work } from '@flotilla/store';
import { templatesFor } from '../access/selecting.ts';
import { requireMember } from '../clusters/join.ts';
import { digestOf, requireAsShown } from '../writes/confirmation.ts';
import { copyIds } from '../brake/removals.ts';
import { stateForRetry } from '../status/work-state.ts';
import type { Transaction } from '../writes/transaction.ts';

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
      (work) => (cluster ?? work.cluster) === work.cluster && states.some((state) => state === stateForRetry(work)),
    )
    .map((work) => draft.put('works', { ...work, generation: work.generation + 1 }));
}

/** Has the selected Works that are not getting through tried again now. */
export function retry({ draft, caller }: Transaction, request: RetryRequest & Confirmation): RetryResult & Preview {
  const { cluster, objects, app, namespace } = request;
  if (cluster !== undefined) requireMember(draft, cluster);
  const templates = templatesFor(draft, caller, { objects, app, namespace });
  const works = retryWorks(draft, templates, ['Failed', 'Retrying', 'Waiting'], cluster);
  // A Work goes from one of these states to another by itself, so the state is no part of the digest.
  const digest = digestOf('retry', copyIds(works), copyIds(works.filter(({ tombstone }) => tombstone)));
  requireAsShown(request, digest, 'retried');
  return { works: works.map((work) => ({ ...refOfKey(work.template), cluster: work.cluster })), digest };
}
