import type { Health } from '../health.ts';

/** What one part of a status says of the object. */
export interface Finding extends Health {
  /** It is Degraded by name, such as `Failed`, and not merely for lack of something. */
  isError?: boolean;
  /** It speaks for the whole object, as a `Ready` condition or a phase does. */
  isSummary?: boolean;
  /** It says that the object is paused or stopped. */
  isAtRest?: boolean;
}

export const degraded = (reason: string, isError = false): Finding => ({ status: 'Degraded', reason, isError });

export const hasHealthySummary = (findings: readonly Finding[]): boolean =>
  findings.some(({ status, isSummary }) => isSummary && status === 'Healthy');
