import { styleText } from 'node:util';
import type { Line } from '@flotilla/core/presenting';
import { sanitize, canRedraw } from './print.ts';

const colours = { '+': 'green', '-': 'red', '~': 'yellow', '!': 'magenta', '#': 'bold', ' ': 'none' } as const;

export function formatLine({ sign, text }: Line): string {
  return text === '' && sign === ' ' ? '' : `${sign} ${sanitize(text)}`;
}

/** Coloured on a terminal, unless NO_COLOR is set. */
export function printDiff(all: readonly Line[]): void {
  const isColoured = canRedraw(process.stdout) && !process.env.NO_COLOR;
  const paint = (line: Line) => {
    const colour = colours[line.sign];
    return isColoured && colour !== 'none'
      ? styleText(colour, formatLine(line), { validateStream: false })
      : formatLine(line);
  };
  process.stdout.write(all.map((line) => `${paint(line)}\n`).join(''));
}
