import { createInterface } from 'node:readline';
import { sanitize } from '../output/print.ts';

/** Asks on the terminal. Only "y" or "yes" returns true. */
export async function askToProceed(effect: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the terminal without an answer.
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve('')).question(`${sanitize(effect)} Go ahead? [y/N] `, resolve);
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
