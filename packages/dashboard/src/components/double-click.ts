import { useRef, useState } from 'react';

/** Returns a function that starts the task unless it is running, and whether it is running. The task must not throw. */
export function useOneAtATime<Input>(task: (input: Input) => Promise<void>): [(input: Input) => void, boolean] {
  // State alone would not do: a second press can come before the next render.
  const running = useRef(false);
  const [isBusy, setBusy] = useState(false);
  const start = (input: Input) => {
    if (running.current) return;
    running.current = true;
    setBusy(true);
    void task(input).finally(() => {
      running.current = false;
      setBusy(false);
    });
  };
  return [start, isBusy];
}

/**
 * Ignores the second click of a double click on a button. It would otherwise press whatever the first click put under
 * the pointer: Resume in place of Pause, or a dialog's confirm button.
 */
export function ignoreDoubleClicks(): void {
  const ignore = (event: MouseEvent) => {
    if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest('button')) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', ignore, { capture: true });
}
