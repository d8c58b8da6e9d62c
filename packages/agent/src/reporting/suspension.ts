import type { Observation, Outcome } from '@flotilla/store';

const reason = 'Suspended';

/** The outcome of a suspended Work that has something to write or to remove. */
export function suspendedOutcome(verb: 'created' | 'updated' | 'removed', observed?: Observation): Outcome {
  return { state: 'Waiting', reason, message: `It is suspended, so it is not ${verb} yet`, observed };
}

/** Only a new generation of the Work ends a suspension, so a retry is useless. */
export function isSuspendedOutcome(outcome: Outcome): boolean {
  return outcome.reason === reason;
}
