import { describeRef, grouped, type ObjectRef } from '@flotilla/core';
import { Fragment, useState, type ReactNode } from 'react';
import { useCanAccess } from '../hub/user.ts';
import { Link, urls } from '../routing.tsx';
import { Section } from './text.tsx';

/** The first items of a list that may be as long as the fleet is large, and a "Show more" button. */
export function useShowMore<T>(items: readonly T[], first: number): { shown: T[]; more: ReactNode } {
  const [added, setAdded] = useState(0);
  const limit = first + added;
  // The button would take as much room as one last item.
  const shown = items.slice(0, items.length === limit + 1 ? undefined : limit);
  const rest = items.length - shown.length;
  const step = Math.min(rest, Math.max(limit, 50));
  const more = rest > 0 && (
    <button type="button" className="more" onClick={() => setAdded(added + step)}>
      Show {step.toLocaleString('en')} more{rest > step && ` of ${rest.toLocaleString('en')}`}
    </button>
  );
  return { shown, more };
}

interface ListProps<T> {
  items: readonly T[];
  first?: number;
  children: (item: T, at: number) => ReactNode;
}

export function List<T>(props: ListProps<T>) {
  const { shown, more } = useShowMore(props.items, props.first ?? 20);
  return (
    <>
      <ul className="rows">{shown.map(props.children)}</ul>
      {more}
    </>
  );
}

/** A section that is one list. It is hidden if the list is empty. */
export function ListSection<T>({ title, ...list }: ListProps<T> & { title: string }) {
  if (list.items.length === 0) return null;
  return (
    <Section title={title}>
      <List {...list} />
    </Section>
  );
}

export function ClusterNames(props: { names: readonly string[]; urlOf?: (name: string) => string }) {
  const { shown, more } = useShowMore(props.names, 4);
  const { urlOf = urls.clusters } = props;
  return (
    <span className="names">
      {shown.map((name, index) => (
        <Fragment key={name}>
          {index > 0 && ', '}
          <Link href={urlOf(name)}>{name}</Link>
        </Fragment>
      ))}{' '}
      {more}
    </span>
  );
}

/** A link to the object, or plain text if the token may not open it. */
export function ObjectLink(props: { object: ObjectRef; cluster?: string; children?: string }) {
  const { object, cluster, children = describeRef(object) } = props;
  return useCanAccess(object) ? <Link href={urls.resource(object, cluster)}>{children}</Link> : <span>{children}</span>;
}

/** Groups items by `idOf`, in order of first appearance. */
export function groupAlike<T>(items: readonly T[], idOf: (item: T) => string): { id: string; first: T; all: T[] }[] {
  return [...grouped(items, idOf)].map(([id, all]) => ({ id, first: all[0], all }));
}
