import { messageOf } from '@flotilla/core';
import { use } from 'react';
import { Empty, Heading, Notice } from '../components/text.tsx';
import { useHub } from '../hub/live.ts';
import { useHasRole, useUser } from '../hub/user.ts';
import { useSignal } from '../signal.ts';
import { PlanForm } from './plan-form.tsx';
import { PlanStateContext } from './plan-state.ts';
import { requestPlan, type PlanInput } from './request.ts';
import { Result } from './result.tsx';

/** The hub gives the members two minutes for their dry runs. */
const timeoutMs = 150_000;

function Planner() {
  const hub = useHub(timeoutMs);
  const { planning } = use(PlanStateContext);
  const current = useSignal(planning);
  const ask = (input: PlanInput) => {
    if (planning.value.state === 'planning') return;
    planning.set({ state: 'planning' });
    requestPlan(hub, input).then(
      (result) => planning.set({ state: 'planned', result }),
      (error: unknown) => planning.set({ state: 'failed', message: messageOf(error) }),
    );
  };
  return (
    <div className="with-form">
      <PlanForm isBusy={current.state === 'planning'} onPlan={ask} />
      <div className="view">
        {current.state === 'idle' && (
          <Empty title="No plan yet" command="flotilla plan -f PATH --out plan.json">
            Paste manifests, or save a plan in a terminal and open its file here.
          </Empty>
        )}
        {current.state === 'planning' && <Notice tone="Progressing">Planning, with a dry run on each cluster…</Notice>}
        {current.state === 'failed' && <Notice tone="Failing">{current.message}</Notice>}
        {current.state === 'planned' && <Result result={current.result} />}
      </div>
    </div>
  );
}

export function PlanView() {
  const { role } = useUser();
  return (
    <>
      <Heading title="Plan">What a change would do to each cluster. Nothing is stored.</Heading>
      {useHasRole('planner') ? (
        <Planner />
      ) : (
        <Empty title="Planning takes the role planner" command="flotilla token create NAME --role planner --out FILE">
          Your token has the role {role}. An admin can make you another.
        </Empty>
      )}
    </>
  );
}
