const storageKey = 'flotilla.theme';

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(storageKey) ?? 'auto';
}

export function ThemeChoice() {
  const { theme } = document.documentElement.dataset;
  const choose = (chosen: string) => {
    localStorage.setItem(storageKey, chosen);
    applyTheme();
  };
  return (
    <select aria-label="Theme" title="Theme" defaultValue={theme} onChange={({ target }) => choose(target.value)}>
      <option value="auto">Auto</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}
