import { messageOf, sleep } from '@flotilla/core';
import { connect } from '../hub/connect.ts';
import { hasCode } from '../hub/live.ts';
import { Signal } from '../signal.ts';

/** In the tab's own storage, so that a reload goes on trying, and closing the tab leaves no secret behind. */
const storagePrefix = 'flotilla.ending.';

const timeoutMs = 4000;
const retryMs = 2000;

/** The sessions that the page has given up and the hub has not ended yet: by secret, why the last try failed. */
export const unended = new Signal<ReadonlyMap<string, string>>(new Map());

/** Tells whether the session is over. One that the hub does not know is. */
async function tryToEnd(secret: string): Promise<boolean> {
  const problem = await connect(secret, timeoutMs)
    .dashboard.signOut()
    .catch((error: unknown) => (hasCode(error, 'Unauthorized') ? undefined : messageOf(error)));
  const others = [...unended.value].filter(([other]) => other !== secret);
  unended.set(new Map(problem ? [...others, [secret, problem]] : others));
  if (!problem) sessionStorage.removeItem(storagePrefix + secret);
  return !problem;
}

async function keepTrying(secret: string): Promise<void> {
  do await sleep(retryMs);
  while (!(await tryToEnd(secret)));
}

/** Ends a session on the hub. It resolves after the first try, and goes on trying if that failed. */
export async function endOnHub(secret: string): Promise<void> {
  sessionStorage.setItem(storagePrefix + secret, '');
  if (!(await tryToEnd(secret))) void keepTrying(secret);
}

/** Takes up what this tab had not finished before it was reloaded. */
export function resumeEnding(): void {
  for (const key of Object.keys(sessionStorage))
    if (key.startsWith(storagePrefix)) void endOnHub(key.slice(storagePrefix.length));
}
