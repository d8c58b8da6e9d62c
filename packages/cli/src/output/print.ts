import { stringifyJson } from '@flotilla/core';
import type { OutputFlags } from '../flags.ts';

/** Names and messages come from users and from clusters. They must not steer the terminal. */
export function sanitize(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

export function print(text: string): void {
  if (text !== '') process.stdout.write(`${sanitize(text)}\n`);
}

/** For what is not the command's result. */
export function printStderr(text: string): void {
  process.stderr.write(`${sanitize(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${stringifyJson(value, 2)}\n`);
}

/** A command's result, for programs or for people. */
export function printResult({ output }: OutputFlags, result: object, lines: () => string[]): void {
  if (output === 'json') printJson(result);
  else print(lines().join('\n'));
}

export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map((cell) => cell.replace(/\s+/g, ' ')));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('   ')
      .trimEnd(),
  );
}

/** Quoted if need be, for a command that the user will paste. */
export function shellQuote(text: string): string {
  return /^[\w./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
