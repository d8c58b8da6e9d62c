import { messageOf, type Role } from '@flotilla/core';
import { useQueryClient } from '@tanstack/react-query';
import { use } from 'react';
import { useHasRole, useUser } from '../hub/user.ts';
import { announce } from './announcements.tsx';
import { OpenDialogContext, type DialogRequest } from './dialog.tsx';
import { useOneAtATime } from './double-click.ts';

type Props = Omit<DialogRequest, 'ask'> & {
  /** What the button acts on, for screen readers on a page with many such buttons. */
  subject?: string;
  needs: Role;
} & (
    | Pick<DialogRequest, 'ask'>
    /** For an action without a dialog. Returns a sentence to announce. */
    | { run: () => Promise<string> }
  );

/** A button that changes something on the hub. It is hidden if the user lacks the role that it `needs`. */
export function Action(props: Props) {
  const { label, subject, needs, variant } = props;
  const [queries, openDialog] = [useQueryClient(), use(OpenDialogContext)];
  const [start, isBusy] = useOneAtATime(async (run: () => Promise<string>) => {
    await run().then(
      (outcome) => announce('Healthy', outcome),
      (error: unknown) => announce('Failing', messageOf(error)),
    );
    await queries.invalidateQueries({ queryKey: ['live'] });
  });
  if (!useHasRole(needs)) return null;
  return (
    <button
      className={variant}
      aria-label={subject && `${label} ${subject}`}
      aria-disabled={isBusy}
      onClick={() => ('ask' in props ? openDialog(props) : start(props.run))}
    >
      {label}
    </button>
  );
}

/** Says why a view has no buttons. */
export function RoleNote({ needs, verb }: { needs: Role; verb: string }) {
  const { role } = useUser();
  if (useHasRole(needs)) return null;
  return (
    <p className="muted">
      Your token has the role {role}. You need the role {needs} to {verb}.
    </p>
  );
}
