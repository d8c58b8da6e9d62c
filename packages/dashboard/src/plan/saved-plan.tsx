import { someOf } from '@flotilla/core';
import { useQuery } from '@tanstack/react-query';
import { Command, Notice } from '../components/text.tsx';
import { Ago } from '../components/time.tsx';
import { hasCode, useHub } from '../hub/live.ts';
import type { PlanResult } from './request.ts';

const everyMs = 3000;

/** A large plan is checked less often, so that one open tab takes at most a tenth of the hub's time. */
const intervalFactor = 10;

type Props = Pick<PlanResult, 'source' | 'plannedAt'> & Required<Pick<PlanResult, 'opened'>>;

/** Shows whether the saved plan is stale. It polls the hub, without the clusters' dry runs. */
export function SavedPlanNotice({ source, plannedAt, opened }: Props) {
  const hub = useHub();
  const { data, dataUpdatedAt, error } = useQuery({
    queryKey: ['saved plan', plannedAt],
    async queryFn() {
      const start = performance.now();
      const { stale } = await hub.planSaved(opened.plan, { offline: true });
      return { stale, tookMs: performance.now() - start };
    },
    initialData: { stale: opened.stale, tookMs: 0 },
    initialDataUpdatedAt: plannedAt,
    staleTime: everyMs,
    refetchInterval: ({ state }) =>
      !hasCode(state.error, 'Forbidden') && Math.max(everyMs, intervalFactor * (state.data?.tookMs ?? 0)),
  });
  if (data.stale.length > 0) {
    return (
      <Notice tone="Failing">
        <strong>This saved plan is stale,</strong> so the hub would refuse it. Since it was made:{' '}
        {someOf(data.stale, 10)}. Below is what its change would have done when you opened the file.
      </Notice>
    );
  }
  if (error)
    return <Notice tone="Unknown">The page cannot tell whether this saved plan is stale. {error.message}</Notice>;
  return (
    <Notice tone="Neutral">
      <span aria-live="off">
        It was saved <Ago time={opened.plan.createdAt} />, and still holds (checked <Ago time={dataUpdatedAt} />
        ).
      </span>{' '}
      To carry it out: <Command>{`flotilla apply --plan ${/^[\w.-]+\.\w+$/.test(source) ? source : 'FILE'}`}</Command>
    </Notice>
  );
}
