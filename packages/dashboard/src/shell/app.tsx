import { QueryClientProvider, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { Notice } from '../components/text.tsx';
import { createQueries, SecretContext, useFleet, useHub } from '../hub/live.ts';
import { UserContext } from '../hub/user.ts';
import { forgetSession, session } from '../session/session.ts';
import { SignIn } from '../session/sign-in.tsx';
import { SignOut } from '../session/sign-out.tsx';
import { useSignal } from '../signal.ts';
import { Page } from './page.tsx';

function Waiting({ problem }: { problem?: string }) {
  return (
    <main>
      <title>Flotilla</title>
      <h1 className="sr-only">Flotilla</h1>
      {problem ? (
        <Notice tone="Failing" action={<SignOut />}>
          {problem} The page keeps trying.
        </Notice>
      ) : (
        <p className="muted">Loading…</p>
      )}
    </main>
  );
}

function WithUser() {
  const hub = useHub();
  // Start loading the fleet now, in parallel with the user.
  useFleet();
  const { data: user, error } = useQuery({
    queryKey: ['user'],
    queryFn: () => hub.dashboard.user(),
    refetchInterval: ({ state }) => (state.data ? false : 2000),
  });
  if (!user) return <Waiting problem={error?.message} />;
  return (
    <UserContext value={user}>
      <Page />
    </UserContext>
  );
}

function SignedIn({ secret }: { secret: string }) {
  const [queries] = useState(() => createQueries((reason) => forgetSession(secret, reason)));
  return (
    <SecretContext value={secret}>
      <QueryClientProvider client={queries}>
        <WithUser />
      </QueryClientProvider>
    </SecretContext>
  );
}

export function App() {
  const current = useSignal(session);
  if (current.state === 'signing in') return <Waiting />;
  // The key remounts the tree, so that no data of one session is left for the next.
  if (current.state === 'in') return <SignedIn key={current.secret} secret={current.secret} />;
  return <SignIn problem={current.problem} />;
}
