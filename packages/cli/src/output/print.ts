import { stringifyJson } from '@flotilla/core';

export interface OutputFlags {
  output?: 'json';
}

/** Replaces control characters, so that text from users and clusters cannot send escape codes to the terminal. */
export function sanitize(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

export function print(text: string): void {
  if (text !== '') process.stdout.write(`${sanitize(text)}\n`);
}

/** For progress, advice and anything else that is not the command's result. */
export function printStderr(text: string): void {
  process.stderr.write(`${sanitize(text)}\n`);
}

export function warn(text: string): void {
  printStderr(`warning: ${text}`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${stringifyJson(value, 2)}\n`);
}

/** Prints `result` with `-o json`, and `lines` otherwise. */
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

/** Quotes a word where needed, for a command that the user will paste. */
export function shellQuote(text: string): string {
  return /^[\w./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

export function canRedraw(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== 'dumb';
}
