import { messageOf } from '@flotilla/core';
import { useQuery, useQueryClient } from '@tanstack/react-query';
import { createContext, useEffect, useId, useLayoutEffect, useRef, useState } from 'react';
import type { ReactNode, SubmitEvent } from 'react';
import { hasCode } from '../hub/live.ts';
import { useAddress } from '../routing/router.tsx';
import { announce } from './announcements.tsx';
import { useOneAtATime } from './double-click.ts';
import { Notice, Prose } from './text.tsx';

/** What a dialog shows, and the order that confirms just that. Both are made at one moment, from the same data. */
export interface Question {
  title: string;
  body: ReactNode;
  /** Is given the dialog's fields, and gives a sentence to announce. Absent if there is nothing to confirm. */
  confirm?: (fields: FormData) => Promise<string>;
}

export interface DialogRequest {
  /** Of the button that confirms. */
  label: string;
  look?: 'primary' | 'danger';
  /** Called when the dialog opens, and again only when the user asks for that. */
  ask: () => Question | Promise<Question>;
}

export const OpenDialogContext = createContext<(request: DialogRequest) => void>(() => {});

interface FormProps extends DialogRequest {
  titleId: string;
  onAskAgain: () => void;
  onClose: () => void;
}

function QuestionForm({ label, look = 'primary', ask, titleId, onAskAgain, onClose }: FormProps) {
  const queries = useQueryClient();
  const form = useRef<HTMLFormElement>(null);
  const { data: question, error: askError } = useQuery({
    queryKey: ['question', useId()],
    queryFn: async () => ask(),
    staleTime: 'static',
    refetchOnWindowFocus: false,
    structuralSharing: false,
  });
  // Never on the button that confirms, which a key that is still held down would press.
  useEffect(() => (form.current?.querySelector('input') ?? form.current?.querySelector('h2'))?.focus(), [question]);

  const [refusal, setRefusal] = useState<unknown>();
  const [send, isSending] = useOneAtATime(async (fields: FormData) => {
    if (!question?.confirm) return;
    try {
      announce('Healthy', await question.confirm(fields));
      if (form.current) onClose();
    } catch (error) {
      if (form.current) setRefusal(error);
      else announce('Failing', messageOf(error));
    }
    void queries.invalidateQueries({ queryKey: ['live'] });
  });
  const isOutdated = hasCode(refusal, 'Conflict');
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    if (!isOutdated) send(new FormData(event.currentTarget));
  };

  return (
    <form ref={form} onSubmit={submit}>
      <h2 id={titleId} tabIndex={-1}>
        {question?.title ?? label}
      </h2>
      <div className="question" tabIndex={0} role="group" aria-labelledby={titleId}>
        {question?.body}
        {!question && !askError && <p className="quiet">Finding out what this would do…</p>}
      </div>
      {askError && (
        <Notice tone="Failing">
          <strong>The page cannot tell what this would do.</strong> <Prose text={askError.message} />
        </Notice>
      )}
      {refusal !== undefined && (
        <Notice tone="Failing">
          {isOutdated && <strong>What you were shown is out of date. </strong>}
          <Prose text={messageOf(refusal)} />
        </Notice>
      )}
      <div className="actions">
        <button type="button" onClick={onClose}>
          {question && !question.confirm ? 'Close' : 'Cancel'}
        </button>
        {(askError !== null || isOutdated) && (
          <button type="button" autoFocus onClick={onAskAgain}>
            {isOutdated ? 'Show how it stands now' : 'Ask again'}
          </button>
        )}
        {question?.confirm && !isOutdated && (
          <button className={look} aria-disabled={isSending}>
            {label}
          </button>
        )}
      </div>
    </form>
  );
}

function Dialog({ request, onClose }: { request: DialogRequest; onClose: () => void }) {
  const [dialog, titleId] = [useRef<HTMLDialogElement>(null), useId()];
  const [turn, setTurn] = useState(0);
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element?.showModal();
    return () => {
      element?.close();
      if (!opener?.isConnected) document.querySelector('main')?.focus({ preventScroll: true });
    };
  }, [dialog]);
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <QuestionForm key={turn} {...request} titleId={titleId} onAskAgain={() => setTurn(turn + 1)} onClose={onClose} />
    </dialog>
  );
}

/**
 * Holds the one open dialog apart from the live view that opened it. So the dialog neither changes nor vanishes while
 * it is read, whatever happens to that view. It closes when the address changes.
 */
export function Dialogs({ children }: { children: ReactNode }) {
  const [request, setRequest] = useState<DialogRequest>();
  const address = useAddress();
  useEffect(() => () => setRequest(undefined), [address]);
  return (
    <OpenDialogContext value={setRequest}>
      {children}
      {request && <Dialog request={request} onClose={() => setRequest(undefined)} />}
    </OpenDialogContext>
  );
}
