import type { Health } from '../health.ts';

/** What one part of a status says of the object. */
export interface Finding extends Health {
  /** The status names a failure, such as `Failed`, as opposed to a mere absence. */
  isError?: boolean;
  /** The finding is about the whole object, as a `Ready` condition or a phase is. */
  isSummary?: boolean;
  /** The object is paused or stopped. */
  isAtRest?: boolean;
}

export const degraded = (reason: string, isError = false): Finding => ({ status: 'Degraded', reason, isError });

export const hasHealthySummary = (findings: readonly Finding[]): boolean =>
  findings.some(({ status, isSummary }) => isSummary && status === 'Healthy');
