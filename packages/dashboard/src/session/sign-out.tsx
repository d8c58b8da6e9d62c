import { use } from 'react';
import { useOneAtATime } from '../components/double-click.ts';
import { Notice } from '../components/text.tsx';
import { SecretContext } from '../hub/live.ts';
import { useSignal } from '../signal.ts';
import { pendingSignOuts } from './pending-sign-outs.ts';
import { signOut } from './session.ts';

export function SignOut() {
  const secret = use(SecretContext);
  const [start, isBusy] = useOneAtATime(signOut);
  return (
    <button aria-disabled={isBusy} onClick={() => start(secret)}>
      Sign out
    </button>
  );
}

export function PendingSignOutNotice() {
  const [problem] = useSignal(pendingSignOuts).values();
  if (problem === undefined) return null;
  return (
    <Notice tone="Failing">
      <strong>Your earlier session has not ended on the hub.</strong> This tab keeps trying while it is open. Otherwise
      the session lasts for up to 12 hours, or until its token is revoked. {problem}
    </Notice>
  );
}
