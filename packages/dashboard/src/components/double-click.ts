import { useRef, useState } from 'react';

/** Gives a function that starts the task unless it is running, and whether it is. The task handles its own errors. */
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
 * Makes a double click press one button once. Its second click would otherwise press whatever the first has put under
 * the pointer: Resume in the place of Pause, or the button that confirms a dialog.
 */
export function ignoreDoubleClicks(): void {
  const ignore = (event: MouseEvent) => {
    if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest('button')) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', ignore, { capture: true });
}
