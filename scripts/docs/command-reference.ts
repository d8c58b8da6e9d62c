import type { Command, Option } from 'commander';
import { examplesOf } from '../../packages/cli/src/declarations/declare.ts';
import { exitCodes } from '../../packages/cli/src/exit-codes.ts';
import { sentence, table } from './markdown.ts';

/** Every command that the help shows, each before the ones that it holds. */
export function commandsUnder(parent: Command): Command[] {
  return parent
    .createHelp()
    .visibleCommands(parent)
    .filter((command) => parent.commands.includes(command))
    .flatMap((command) => [command, ...commandsUnder(command)]);
}

/** Such as `rollout status`. */
export function fullName(command: Command): string {
  return command.parent?.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();
}

function flagRow(command: Command, option: Option): string[] {
  const meaning = command.createHelp().optionDescription(option);
  return [`\`${option.flags}\``, sentence(option.mandatory ? `required: ${meaning}` : meaning)];
}

function section(command: Command): string[] {
  const isGroup = command.commands.length > 0;
  const usage = command.createHelp().commandUsage(command);
  const flags = command.options.filter(({ hidden, argChoices }) => !hidden && String(argChoices) !== 'json');
  return [
    `${command.parent?.parent ? '####' : '###'} ${fullName(command)}`,
    `${sentence(command.description())}.`,
    ...(isGroup || usage.endsWith('[options]') ? [] : [`Usage: \`${usage}\``]),
    ...(flags.length > 0
      ? [
          table(
            ['Flag', 'Meaning'],
            flags.map((option) => flagRow(command, option)),
          ),
        ]
      : []),
    ...(isGroup ? [] : [['```sh', ...examplesOf(command), '```'].join('\n')]),
  ];
}

/** Links to the commands, grouped as in the help. */
export function commandIndex(program: Command): string {
  const groups = new Map<string, string[]>();
  for (const command of commandsUnder(program).filter(({ parent }) => parent === program)) {
    const heading = command.helpGroup().replace(/:$/, '');
    groups.set(heading, [...(groups.get(heading) ?? []), `[${command.name()}](#${command.name()})`]);
  }
  return table(
    ['For', 'Commands'],
    [...groups].map(([heading, links]) => [heading, links.join(', ')]),
  );
}

export function exitCodeTable(): string {
  return table(
    ['Code', 'When'],
    Object.values(exitCodes).map(({ code, meaning }) => [String(code), sentence(meaning)]),
  );
}

/** A section for each command, with its flags and examples. */
export function commandReference(program: Command): string {
  return commandsUnder(program).flatMap(section).join('\n\n');
}
