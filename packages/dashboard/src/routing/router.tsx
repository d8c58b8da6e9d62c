import { useMemo, type ComponentProps, type MouseEvent } from 'react';
import { Signal, useSignal } from '../signal.ts';
import { urlOf, type Query } from './urls.ts';

const here = () => location.pathname + location.search;
const address = new Signal(here());
addEventListener('popstate', () => address.set(here()));

export function navigate(url: string): void {
  if (url !== here()) history.pushState(null, '', url);
  address.set(here());
}

/** Changes part of the query, with no step in the browser's history. */
export function updateQuery(change: Query): void {
  const query = Object.fromEntries(new URLSearchParams(location.search));
  history.replaceState(null, '', urlOf(location.pathname, { ...query, ...change }));
  address.set(here());
}

export function useLocation(): { path: string; query: Query } {
  const url = useSignal(address);
  return useMemo(() => {
    const { pathname, searchParams } = new URL(url, location.origin);
    return { path: pathname, query: Object.fromEntries(searchParams) };
  }, [url]);
}

export function Link(props: ComponentProps<'a'> & { href: string }) {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(props.href);
  };
  return <a {...props} onClick={follow} />;
}
