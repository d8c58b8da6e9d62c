import { canRedraw, print, sanitize } from './print.ts';

interface LiveDisplay {
  /** On a terminal, redraws `block`. Elsewhere, prints those of `logLines` that have changed. */
  show(block: string[], logLines: string[]): void;
  /** Erases the display, before the result is printed. */
  clear(): void;
}

/** Redraws one block in place. It is cut to the window size, since text that wraps or scrolls cannot be erased. */
function redrawn(): LiveDisplay {
  const { stdout } = process;
  let height = 0;
  const fitted = (line: string) => sanitize(line.replace(/\s/g, ' ')).slice(0, (stdout.columns || 80) - 1);
  const show = (block: string[]) => {
    const lines = block.slice(0, (stdout.rows || 24) - 1).map((line) => `${fitted(line)}\n`);
    stdout.write((height > 0 ? `\x1b[${height}F\x1b[J` : '') + lines.join(''));
    height = lines.length;
  };
  return { show, clear: () => show([]) };
}

function logged(): LiveDisplay {
  let last = new Set<string>();
  return {
    show(_block, lines) {
      print(lines.filter((line) => !last.has(line)).join('\n'));
      last = new Set(lines);
    },
    clear() {},
  };
}

export const liveDisplay = (): LiveDisplay => (canRedraw(process.stdout) ? redrawn() : logged());
