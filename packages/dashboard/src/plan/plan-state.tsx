import { createContext, useState, type ReactNode } from 'react';
import { Signal } from '../signal.ts';
import type { Answer } from './request.ts';

export type Planning =
  { state: 'idle' | 'planning' } | { state: 'failed'; message: string } | { state: 'planned'; answer: Answer };

/** What the Plan view has been given and told. It may hold Secrets, so it is only ever in memory. */
class KeptPlan {
  fields: FormData | undefined;
  readonly planning = new Signal<Planning>({ state: 'idle' });

  keep(form: HTMLFormElement): void {
    this.fields = new FormData(form);
  }
}

export const KeptPlanContext = createContext(new KeptPlan());

/** Keeps the plan while other views are open, until the session ends. */
export function KeepsPlan({ children }: { children: ReactNode }) {
  const [kept] = useState(() => new KeptPlan());
  return <KeptPlanContext value={kept}>{children}</KeptPlanContext>;
}
