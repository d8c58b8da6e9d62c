import { messageOf } from '@flotilla/core';
import { useQuery, useQueryClient } from '@tanstack/react-query';
import { createContext, useEffect, useId, useLayoutEffect, useReducer, useRef, useState } from 'react';
import type { ReactNode, SubmitEvent } from 'react';
import { hasCode } from '../hub/live.ts';
import { useLocation } from '../routing.tsx';
import { announce } from './announcements.tsx';
import { useOneAtATime } from './double-click.ts';
import { Notice, Message } from './text.tsx';

/** What a dialog shows, and the request that confirms exactly that. Both are built from the same data. */
export interface DialogContent {
  title: string;
  body: ReactNode;
  /** Takes the dialog's form fields, and returns a sentence to announce. Absent if there is nothing to confirm. */
  confirm?: (fields: FormData) => Promise<string>;
}

export interface DialogRequest {
  /** The label of the confirm button. */
  label: string;
  variant?: 'primary' | 'danger';
  /** Called when the dialog opens, and again only when the user asks for that. */
  ask: () => DialogContent | Promise<DialogContent>;
}

export const OpenDialogContext = createContext<(request: DialogRequest) => void>(() => {});

interface FormProps extends DialogRequest {
  titleId: string;
  onAskAgain: () => void;
  onClose: () => void;
}

function DialogForm({ label, variant = 'primary', ask, titleId, onAskAgain, onClose }: FormProps) {
  const queries = useQueryClient();
  const form = useRef<HTMLFormElement>(null);
  const { data: content, error: askError } = useQuery({
    queryKey: ['content', useId()],
    queryFn: async () => ask(),
    staleTime: 'static',
    refetchOnWindowFocus: false,
    structuralSharing: false,
  });
  // Never focus the confirm button: a key that is still held down would press it.
  useEffect(() => (form.current?.querySelector('input') ?? form.current?.querySelector('h2'))?.focus(), [content]);

  const [refusal, setRefusal] = useState<unknown>();
  const [send, isSending] = useOneAtATime(async (fields: FormData) => {
    if (!content?.confirm) return;
    try {
      announce('Healthy', await content.confirm(fields));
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
        {content?.title ?? label}
      </h2>
      <div className="dialog-body" tabIndex={0} role="group" aria-labelledby={titleId}>
        {content?.body}
        {!content && !askError && <p className="muted">Finding out what this would do…</p>}
      </div>
      {askError && (
        <Notice tone="Failing">
          <strong>The page cannot tell what this would do.</strong> <Message text={askError.message} />
        </Notice>
      )}
      {refusal !== undefined && (
        <Notice tone="Failing">
          {isOutdated && <strong>What you were shown is out of date. </strong>}
          <Message text={messageOf(refusal)} />
        </Notice>
      )}
      <div className="actions">
        <button type="button" onClick={onClose}>
          {content && !content.confirm ? 'Close' : 'Cancel'}
        </button>
        {(askError !== null || isOutdated) && (
          <button type="button" autoFocus onClick={onAskAgain}>
            {isOutdated ? 'Show how it stands now' : 'Ask again'}
          </button>
        )}
        {content?.confirm && !isOutdated && (
          <button className={variant} aria-disabled={isSending}>
            {label}
          </button>
        )}
      </div>
    </form>
  );
}

function Dialog({ request, onClose }: { request: DialogRequest; onClose: () => void }) {
  const [dialog, titleId] = [useRef<HTMLDialogElement>(null), useId()];
  const [attempt, askAgain] = useReducer((count: number) => count + 1, 0);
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
      <DialogForm key={attempt} {...request} titleId={titleId} onAskAgain={askAgain} onClose={onClose} />
    </dialog>
  );
}

/**
 * Renders the open dialog outside the live view that opened it, so that the dialog neither changes nor disappears while
 * the user reads it. The dialog closes when the URL changes.
 */
export function DialogProvider({ children }: { children: ReactNode }) {
  const [request, setRequest] = useState<DialogRequest>();
  const address = useLocation();
  useEffect(() => () => setRequest(undefined), [address]);
  return (
    <OpenDialogContext value={setRequest}>
      {children}
      {request && <Dialog request={request} onClose={() => setRequest(undefined)} />}
    </OpenDialogContext>
  );
}
