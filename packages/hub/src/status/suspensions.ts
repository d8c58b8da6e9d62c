import { compareText, timestamp, type SuspensionStatus } from '@flotilla/core';
import type { Reader, Suspension } from '@flotilla/store';

export function suspensionStatus({ scope, name, since }: Suspension): SuspensionStatus {
  return { scope, name, since: timestamp(since) };
}

/** The widest first. */
export function suspensionsInForce(reader: Reader): SuspensionStatus[] {
  const all = reader.all('suspensions').map(suspensionStatus);
  return all.sort((a, b) => compareText(a.scope, b.scope) || compareText(a.name, b.name));
}
