import { useId, type ReactNode } from 'react';
import { Shape, type Tone } from './marks.tsx';
import { withLocalTimes } from './wording.ts';

export function Heading({ title, children, actions }: { title: string; children?: ReactNode; actions?: ReactNode }) {
  return (
    <div className="heading">
      <title>{`${title} · Flotilla`}</title>
      <div>
        <h1>{title}</h1>
        {children && <p className="muted">{children}</p>}
      </div>
      {actions && <div className="actions">{actions}</div>}
    </div>
  );
}

export function Section({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <div className="card-head">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

export function Notice({ tone, children, action }: { tone: Tone; children: ReactNode; action?: ReactNode }) {
  return (
    <div className="notice" data-tone={tone}>
      <Shape tone={tone} />
      <div className="message" role={tone === 'Failing' ? 'alert' : 'status'}>
        {children}
      </div>
      {action}
    </div>
  );
}

/** A shell command. One click selects all of it. */
export function Command({ children }: { children: string }) {
  return <code className="command">{children}</code>;
}

/** An empty state: says what is missing, and shows the command that adds it. */
export function Empty({ title, command, children }: { title: string; command?: string; children?: ReactNode }) {
  return (
    <div className="empty card">
      <h2>{title}</h2>
      {children && <p className="muted">{children}</p>}
      {command && <Command>{command}</Command>}
    </div>
  );
}

/** A message from the hub, with its timestamps in the reader's time zone. */
export function Message({ text = '' }: { text?: string }) {
  return withLocalTimes(text);
}

export function MessageLine({ text, className }: { text: string; className?: string }) {
  return <p className={className}>{withLocalTimes(text)}</p>;
}
