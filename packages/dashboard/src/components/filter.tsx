import { amendQuery, useAddress } from '../routing/router.tsx';

/** A field whose text is kept in the URL, under this name. */
export function Filter({ name, label }: { name: string; label: string }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellCheck={false}
      value={useAddress().query[name] ?? ''}
      onChange={({ target }) => amendQuery({ [name]: target.value })}
    />
  );
}
