import type { Command } from 'commander';
import { options } from '../flags.ts';

/** Command lines, without the leading `flotilla`. */
type Examples = string | string[];

const examples = new WeakMap<Command, string[]>();

export function examplesOf(command: Command): string[] {
  return examples.get(command) ?? [];
}

export function withExamples(command: Command, given: Examples): Command {
  const lines = [given].flat().map((example) => `flotilla ${example}`);
  examples.set(command, lines);
  return command.addHelpText('after', ['\nExamples:', ...lines].join('\n  '));
}

/** Adds a command that takes `-o json`, and any other `formats`. */
export type Declare = (usage: string, description: string, examples: Examples, ...formats: string[]) => Command;

export function declaringOn(parent: Command): Declare {
  return (usage, description, given, ...formats) =>
    withExamples(parent.command(usage).description(description), given).addOption(options.output(...formats));
}

/** Adds a command that only has subcommands. */
export function group(program: Command, name: string, description: string, given: Examples): Declare {
  return declaringOn(withExamples(program.command(name).description(description), given));
}

type Action = OmitThisParameter<Parameters<Command['action']>[0]>;

/** Imports a module only when one of its commands runs, so that no command loads another's dependencies. */
export function actionsOf<Name extends string>(load: () => Promise<Record<Name, Action>>) {
  return (name: Name): Action => {
    return async (...args) => (await load())[name](...args);
  };
}

/** The same for a module that has one command. */
export const lazily = (load: () => Promise<{ run: Action }>) => actionsOf(load)('run');
