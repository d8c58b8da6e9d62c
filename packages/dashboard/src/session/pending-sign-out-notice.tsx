import { useSignal } from '../signal.ts';
import { Notice } from '../components/text.tsx';
import { pendingSignOuts } from './pending-sign-outs.ts';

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
