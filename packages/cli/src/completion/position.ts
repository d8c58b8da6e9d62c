import type { Argument, Command, Option } from 'commander';

/** Where the cursor is in a command line. */
export interface Position {
  command: Command;
  /** The arguments before the cursor. */
  words: string[];
  /** The values of the flags before the cursor, by their long names. */
  values: Map<string, string>;
  /** The option or argument that the word at the cursor is a value of. Absent where a command or flag is expected. */
  slot?: Option | Argument;
  /** `--flag=`, if the word at the cursor starts with that. */
  prefix: string;
  /** The rest of the word. */
  typed: string;
}

export function isOption(slot: Position['slot']): slot is Option {
  return slot !== undefined && 'flags' in slot;
}

export function optionsOf(command: Command): Option[] {
  const help = command.createHelp();
  return [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
}

function splitFlag(command: Command, word: string): { option?: Option; value?: string } {
  const [, flag, value] = /^(--[^=]+|-\w)(?:=?(.+)|=)?$/.exec(word) ?? [];
  const option = optionsOf(command).find(({ long, short }) => flag !== undefined && [long, short].includes(flag));
  return { option, value: value ?? (word.endsWith('=') ? '' : undefined) };
}

/** @param line The words after `flotilla`, up to the cursor. The last may be empty. */
export function positionIn(program: Command, line: readonly string[]): Position {
  const at: Position = { command: program, words: [], values: new Map(), prefix: '', typed: line.at(-1) ?? '' };
  let open: Option | undefined;
  for (const word of line.slice(0, -1)) {
    const isFlag = /^-./.test(word);
    if (open && !(isFlag && open.variadic)) {
      at.values.set(open.name(), word);
      if (!open.variadic) open = undefined;
    } else if (isFlag) {
      const { option, value } = splitFlag(at.command, word);
      if (option && value !== undefined) at.values.set(option.name(), value);
      open = option?.required && value === undefined ? option : undefined;
    } else {
      const next = at.command.commands.find((command) => command.name() === word);
      if (next) at.command = next;
      else if (word !== 'help' || at.command.commands.length === 0) at.words.push(word);
    }
  }

  if (!at.typed.startsWith('-')) {
    const declared = at.command.registeredArguments;
    return { ...at, slot: open ?? declared[at.words.length] ?? declared.find(({ variadic }) => variadic) };
  }
  const prefix = at.typed.slice(0, at.typed.indexOf('=') + 1);
  return prefix
    ? { ...at, slot: splitFlag(at.command, prefix).option, prefix, typed: at.typed.slice(prefix.length) }
    : at;
}
