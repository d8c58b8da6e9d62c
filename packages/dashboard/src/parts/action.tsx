import type { Role } from '@flotilla/core';
import { useIsFetching, useMutation, useQueryClient } from '@tanstack/react-query';
import { useId, useLayoutEffect, useRef, useState, type ReactNode, type SubmitEvent } from 'react';
import { useHasRole, useUser } from '../session/user.ts';
import { announce } from './announcements.tsx';
import { Notice } from './text.tsx';

interface Props {
  label: string;
  /** What it acts on, for a screen reader where the page has many such buttons. */
  subject?: string;
  needs: Role;
  look?: 'primary' | 'danger';
  /** Asked first, in a dialog that also shows the children. If it changes meanwhile, the dialog closes. */
  question?: string;
  children?: ReactNode;
  /** Is given the dialog's fields, and may give a sentence to announce. */
  run: (fields: FormData) => Promise<string | void>;
}

function useRun(run: Props['run']) {
  const queries = useQueryClient();
  return useMutation({
    mutationFn: run,
    onSuccess: (outcome) => {
      if (outcome) announce('Healthy', outcome);
      void queries.invalidateQueries({ queryKey: ['live'] });
    },
  });
}

function Dialog({ label, look = 'primary', question, children, run, onClose }: Props & { onClose: () => void }) {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  const { mutate, error, isPending } = useRun(run);
  // What the action would undo must be seen before it can be confirmed.
  const isPreviewing = useIsFetching({ queryKey: ['preview'] }) > 0;
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, [dialog]);
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    mutate(new FormData(event.currentTarget), { onSuccess: onClose });
  };
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id={id}>{question}</h2>
        {children}
        {error && <Notice tone="Failing">{error.message}</Notice>}
        <div className="actions">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button className={look} disabled={isPending || isPreviewing}>
            {label}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** A button that changes something on the hub, if the user's role may. */
export function Action(props: Props) {
  const { label, subject, needs, look, question, run } = props;
  const isAllowed = useHasRole(needs);
  const { mutate, isPending } = useRun(run);
  const [asked, setAsked] = useState<string>();
  if (asked !== undefined && asked !== question) setAsked(undefined);
  const press = () => {
    if (question) setAsked(question);
    else if (!isPending) mutate(new FormData(), { onError: ({ message }) => announce('Failing', message) });
  };
  return (
    <>
      <button
        className={look}
        aria-label={subject && `${label} ${subject}`}
        disabled={!isAllowed}
        title={isAllowed ? undefined : `This needs the role ${needs}`}
        onClick={press}
      >
        {label}
      </button>
      {asked !== undefined && <Dialog {...props} onClose={() => setAsked(undefined)} />}
    </>
  );
}

/** Says why a view's buttons are off. */
export function RoleNote({ needs, deed }: { needs: Role; deed: string }) {
  const { role } = useUser();
  if (useHasRole(needs)) return null;
  return (
    <p className="quiet">
      Your token has the role {role}. You need the role {needs} to {deed}.
    </p>
  );
}
