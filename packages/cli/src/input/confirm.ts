import { createInterface } from 'node:readline';
import { Fault, type Confirmation, type Preview } from '@flotilla/core';
import { sanitize } from '../output/print.ts';

/** Asks on the terminal. Unless the answer is "y" or "yes", throws "Nothing was `pastTense`". */
export async function askToProceed(effect: string, pastTense: string): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the terminal without an answer.
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve('')).question(`${sanitize(effect)} Go ahead? [y/N] `, resolve);
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Fault('BadRequest', `Nothing was ${pastTense}.`);
}

export interface ConfirmFlags extends Confirmation {
  yes?: boolean;
}

/** What to ask the user about a preview. */
interface Prompt {
  /** What would be lost. With no lines, nothing is asked. */
  lines: string[];
  /** Without a terminal, refuse instead of going ahead. */
  needsAnswer: boolean;
}

/**
 * Asks the user to confirm a preview, unless --yes or --shown was given. Returns `shown`, the digest that ties the
 * request to the preview, and `asked`, the text that the user saw, if any.
 * @param pastTense Completes "Nothing was ...", such as `resumed`.
 */
export async function confirmPreview<T extends Preview>(
  { yes, shown }: ConfirmFlags,
  pastTense: string,
  preview: () => Promise<T>,
  promptFor: (previewed: T) => Prompt,
): Promise<Confirmation & { asked?: string }> {
  if (yes || shown !== undefined) return { shown };
  const previewed = await preview();
  const { digest } = previewed;
  const { lines, needsAnswer } = promptFor(previewed);
  const text = lines.join('\n');
  const lead = lines.length > 1 ? `${text}\n` : text;
  if (!process.stdin.isTTY && needsAnswer) {
    const advice = `To go ahead, add --yes, or --shown ${digest} for just this.`;
    throw new Fault('BadRequest', `${lead}${lines.length > 1 ? '' : ' '}Nothing was ${pastTense}. ${advice}`);
  }
  if (!process.stdin.isTTY || text === '') return { shown: digest };
  await askToProceed(lead, pastTense);
  return { shown: digest, asked: text };
}

/** The last line of a dry run's output. */
export function digestLine({ digest }: Preview): string {
  return `To do just this, run it with --shown ${digest}`;
}
