import type { SubmitEvent } from 'react';
import { useOneAtATime } from '../components/double-click.ts';
import { Command, Notice, Message } from '../components/text.tsx';
import logo from '../logo.svg';
import { hasStoredSession, resumeStoredSession, signInWithToken } from './session.ts';
import { PendingSignOutNotice } from './sign-out.tsx';

export function SignIn({ problem }: { problem?: string }) {
  const [signIn, isPending] = useOneAtATime(signInWithToken);
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const token = new FormData(event.currentTarget).get('token');
    if (typeof token === 'string') signIn(token.trim());
    event.currentTarget.reset();
  };
  return (
    <main className="sign-in card">
      <title>Sign in · Flotilla</title>
      <img src={logo} alt="" width="40" height="40" />
      <h1>Sign in to Flotilla</h1>
      <PendingSignOutNotice />
      {problem && (
        <Notice tone="Failing">
          <Message text={problem} />
        </Notice>
      )}
      {hasStoredSession() && <button onClick={resumeStoredSession}>Go on with the earlier session</button>}
      <p>Run this where you use the hub. It opens the dashboard with your token’s role.</p>
      <Command>flotilla dashboard</Command>
      <form onSubmit={submit}>
        <label>
          Or paste a token
          <input name="token" type="password" autoComplete="off" required pattern="\s*[!-~]+\s*" />
        </label>
        <button className="primary" disabled={isPending}>
          Sign in
        </button>
      </form>
      <p className="muted">The token is traded for a session of 12 hours, and is not kept in the browser.</p>
    </main>
  );
}
