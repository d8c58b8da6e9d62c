import { messageOf, sleep } from '@flotilla/core';
import { hasCode, connect } from '../hub/live.ts';
import { Signal } from '../signal.ts';

/** Pending sign-outs are in sessionStorage, so that a reload keeps trying and closing the tab leaves no secret. */
const storagePrefix = 'flotilla.ending.';

const timeoutMs = 4000;
const retryMs = 2000;

/** The sessions that the hub has not ended yet: for each secret, why the last attempt failed. */
export const pendingSignOuts = new Signal<ReadonlyMap<string, string>>(new Map());

/** Returns whether the session has ended. A session that the hub does not know counts as ended. */
async function trySignOut(secret: string): Promise<boolean> {
  const problem = await connect(secret, timeoutMs)
    .dashboard.signOut()
    .catch((error: unknown) => (hasCode(error, 'Unauthorized') ? undefined : messageOf(error)));
  const others = [...pendingSignOuts.value].filter(([other]) => other !== secret);
  pendingSignOuts.set(new Map(problem ? [...others, [secret, problem]] : others));
  if (!problem) sessionStorage.removeItem(storagePrefix + secret);
  return !problem;
}

async function keepTrying(secret: string): Promise<void> {
  do await sleep(retryMs);
  while (!(await trySignOut(secret)));
}

/** Resolves after the first attempt, and keeps retrying in the background if that failed. */
export async function signOutOnHub(secret: string): Promise<void> {
  sessionStorage.setItem(storagePrefix + secret, '');
  if (!(await trySignOut(secret))) void keepTrying(secret);
}

/** Continues the sign-outs that were pending when this tab was reloaded. */
export function resumeSignOuts(): void {
  for (const key of Object.keys(sessionStorage))
    if (key.startsWith(storagePrefix)) void signOutOnHub(key.slice(storagePrefix.length));
}
