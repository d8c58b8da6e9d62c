import { useMutation } from '@tanstack/react-query';
import { useHub } from '../hub/live.ts';
import { Empty, Heading, Notice } from '../parts/text.tsx';
import { useHasRole, useUser } from '../session/user.ts';
import { askForPlan, type Question } from './ask.ts';
import { PlanForm } from './plan-form.tsx';
import { Result } from './result.tsx';

/** The hub gives the members two minutes for their dry runs. */
const patienceMs = 150_000;

function Planner() {
  const hub = useHub(patienceMs);
  const { mutate, data, error, isPending, isIdle } = useMutation({
    mutationFn: (question: Question) => askForPlan(hub, question),
  });
  return (
    <div className="with-form">
      <PlanForm isBusy={isPending} onAsk={mutate} />
      <div className="view">
        {isIdle && (
          <Empty title="No plan yet" command="flotilla plan -f PATH --out plan.json">
            Paste manifests, or save a plan in a terminal and open its file here.
          </Empty>
        )}
        {isPending && <Notice tone="Progressing">Planning, with a dry run on each cluster…</Notice>}
        {error && <Notice tone="Failing">{error.message}</Notice>}
        {data && <Result answer={data} />}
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
