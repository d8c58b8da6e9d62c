import type { Command } from 'commander';
import { isOption, optionsOf, positionIn, type Position } from './position.ts';

export interface Candidate {
  word: string;
  description?: string;
}

function takesPath({ slot }: Position): boolean {
  return isOption(slot) ? /<(file|dir|path)\b/.test(slot.flags) : slot?.name() === 'file';
}

async function valuesAt(at: Position): Promise<Candidate[]> {
  const { command, slot, typed } = at;
  if (slot) {
    const words = slot.argChoices ?? (await (await import('./hub-names.ts')).namesAt(at));
    return words.map((word) => ({ word }));
  }
  if (typed.startsWith('-'))
    return optionsOf(command).map(({ long = '', description }) => ({ word: long, description }));
  const commands = at.words.length > 0 ? [] : command.createHelp().visibleCommands(command);
  return commands.map((one) => ({ word: one.name(), description: one.description() }));
}

/** The completions for the last word of the line. Paths are left to the shell. */
export async function candidatesFor(program: Command, line: readonly string[]): Promise<Candidate[] | 'files'> {
  const at = positionIn(program, line);
  if (takesPath(at)) return 'files';
  return (await valuesAt(at))
    .filter(({ word }) => word.startsWith(at.typed) && !/\p{Cc}/u.test(word))
    .map((candidate) => ({ ...candidate, word: at.prefix + candidate.word }));
}
