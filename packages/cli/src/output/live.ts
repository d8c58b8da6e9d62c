import { sanitize, print, canRedraw } from './print.ts';

export interface LiveDisplay<State> {
  show: (state: State) => void;
  /** Erases the display, before the result is printed. */
  clear: () => void;
}

/** Redraws one block in place. It is cut to the window size, since text that wraps or scrolls cannot be erased. */
function redrawn<State>(blockOf: (state: State) => string[]): LiveDisplay<State> {
  const { stdout } = process;
  let height = 0;
  const erase = () => (height > 0 ? `\x1b[${height}F\x1b[J` : '');
  const draw = (lines: string[]) => {
    stdout.write(erase() + lines.map((line) => `${line}\n`).join(''));
    height = lines.length;
  };
  const maxLines = () => (stdout.rows || 24) - 1;
  const fitted = (line: string) => sanitize(line.replace(/\s/g, ' ')).slice(0, (stdout.columns || 80) - 1);
  return {
    show: (state) => draw(blockOf(state).slice(0, maxLines()).map(fitted)),
    clear: () => draw([]),
  };
}

function logged<State>(logLinesOf: (state: State) => string[]): LiveDisplay<State> {
  let last = new Set<string>();
  return {
    show(state) {
      const lines = logLinesOf(state);
      print(lines.filter((line) => !last.has(line)).join('\n'));
      last = new Set(lines);
    },
    clear() {},
  };
}

/** On a terminal, redraws the lines of `blockOf`. Elsewhere, prints each line of `logLinesOf` when it changes. */
export function liveDisplay<State>(
  blockOf: (state: State) => string[],
  logLinesOf: (state: State) => string[],
): LiveDisplay<State> {
  return canRedraw(process.stdout) ? redrawn(blockOf) : logged(logLinesOf);
}
