import { use } from 'react';
import { SecretContext } from '../hub/live.ts';
import { useOneAtATime } from '../components/double-click.ts';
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
