import { updateQuery, useLocation } from '../routing.tsx';

/** A field whose text is kept in the URL, under this name. */
export function Filter({ name, label }: { name: string; label: string }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellCheck={false}
      value={useLocation().query[name] ?? ''}
      onChange={({ target }) => updateQuery({ [name]: target.value })}
    />
  );
}
