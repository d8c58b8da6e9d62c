import { useActionState } from 'react';
import { Command, Notice } from '../parts/text.tsx';
import logo from '../shell/logo.svg';
import { hasStoredSession, resumeStoredSession, signInWithToken } from './session.ts';

export function SignIn({ problem }: { problem?: string }) {
  const [, submit, isPending] = useActionState(async (_: void, form: FormData) => {
    const token = form.get('token');
    if (typeof token === 'string') await signInWithToken(token.trim());
  }, undefined);
  return (
    <main className="sign-in card">
      <title>Sign in · Flotilla</title>
      <img src={logo} alt="" width="40" height="40" />
      <h1>Sign in to Flotilla</h1>
      {problem && <Notice tone="Failing">{problem}</Notice>}
      {hasStoredSession() && <button onClick={resumeStoredSession}>Go on with the earlier session</button>}
      <p>Run this where you use the hub. It opens the dashboard with your token’s role.</p>
      <Command>flotilla dashboard</Command>
      <form action={submit}>
        <label>
          Or paste a token
          <input name="token" type="password" autoComplete="off" required pattern="\s*[!-~]+\s*" />
        </label>
        <button className="primary" disabled={isPending}>
          Sign in
        </button>
      </form>
      <p className="quiet">The token is traded for a session of 12 hours, and is not kept in the browser.</p>
    </main>
  );
}
