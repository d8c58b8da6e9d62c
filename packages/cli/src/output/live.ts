import { sanitize, print } from './print.ts';
import { canRedraw } from './terminal.ts';

export interface LiveDisplay<State> {
  show: (state: State) => void;
  /** Makes way for the result. */
  clear: () => void;
}

/** One block that is drawn over itself. It is cut to the window, since what wraps or scrolls cannot be erased. */
function redrawn<State>(blockOf: (state: State) => string[]): LiveDisplay<State> {
  const { stdout } = process;
  let height = 0;
  const erase = () => (height > 0 ? `\x1b[${height}F\x1b[J` : '');
  const draw = (lines: string[]) => {
    stdout.write(erase() + lines.map((line) => `${line}\n`).join(''));
    height = lines.length;
  };
  const fitted = (line: string) => sanitize(line.replace(/\s/g, ' ')).slice(0, (stdout.columns || 80) - 1);
  return {
    show: (state) =>
      draw(
        blockOf(state)
          .slice(0, (stdout.rows || 24) - 1)
          .map(fitted),
      ),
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

/** On a terminal, a block that is rewritten. Elsewhere, a line for each fact that has changed. */
export function liveDisplay<State>(
  blockOf: (state: State) => string[],
  logLinesOf: (state: State) => string[],
): LiveDisplay<State> {
  return canRedraw(process.stdout) ? redrawn(blockOf) : logged(logLinesOf);
}
