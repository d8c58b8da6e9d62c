import { messageOf, sleep } from '@flotilla/core';
import { connect } from '../hub/connect.ts';
import { hasCode } from '../hub/live.ts';
import { Signal } from '../signal.ts';

/** In the tab's own storage, so that a reload goes on trying, and closing the tab leaves no secret behind. */
const storagePrefix = 'flotilla.ending.';

const timeoutMs = 4000;
const retryMs = 2000;

/** The sessions that the page has given up and the hub has not ended yet: by secret, why the last try failed. */
export const pendingSignOuts = new Signal<ReadonlyMap<string, string>>(new Map());

/** Tells whether the session is over. One that the hub does not know is. */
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

/** Ends a session on the hub. It resolves after the first try, and goes on trying if that failed. */
export async function signOutOnHub(secret: string): Promise<void> {
  sessionStorage.setItem(storagePrefix + secret, '');
  if (!(await trySignOut(secret))) void keepTrying(secret);
}

/** Takes up what this tab had not finished before it was reloaded. */
export function resumeSignOuts(): void {
  for (const key of Object.keys(sessionStorage))
    if (key.startsWith(storagePrefix)) void signOutOnHub(key.slice(storagePrefix.length));
}
