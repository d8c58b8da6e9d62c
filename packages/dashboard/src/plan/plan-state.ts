import { createContext } from 'react';
import { Signal } from '../signal.ts';
import type { PlanResult } from './request.ts';

type Planning =
  { state: 'idle' | 'planning' } | { state: 'failed'; message: string } | { state: 'planned'; result: PlanResult };

/** The Plan view's input and result. They may contain Secrets, so they are kept only in memory. */
export class PlanState {
  fields: FormData | undefined;
  readonly planning = new Signal<Planning>({ state: 'idle' });

  keep(form: HTMLFormElement): void {
    this.fields = new FormData(form);
  }
}

export const PlanStateContext = createContext(new PlanState());
