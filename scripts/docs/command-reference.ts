import type { Command, Option } from 'commander';
import { examplesOf } from '../../packages/cli/src/declarations/declare.ts';
import { exitCodes } from '../../packages/cli/src/exit-codes.ts';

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

const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
const cell = (text: string) => text.replaceAll('|', '\\|');

function table(headings: string[], rows: string[][]): string {
  return [headings, headings.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n');
}

function flagRow(command: Command, option: Option): string[] {
  const meaning = command.createHelp().optionDescription(option);
  return [`\`${option.flags}\``, sentence(option.mandatory ? `required: ${meaning}` : meaning)];
}

function section(command: Command): string[] {
  const isGroup = command.commands.length > 0;
  const flags = command.options.filter(({ hidden, argChoices }) => !hidden && String(argChoices) !== 'json');
  return [
    `${command.parent?.parent ? '###' : '##'} ${fullName(command)}`,
    `${sentence(command.description())}.`,
    ...(isGroup ? [] : [`Usage: \`${command.createHelp().commandUsage(command)}\``]),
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

/** The text of docs/commands.md. */
export function commandReference(program: Command): string {
  const groups = new Map<string, string[]>();
  for (const command of commandsUnder(program).filter(({ parent }) => parent === program)) {
    const heading = command.helpGroup().replace(/:$/, '');
    groups.set(heading, [...(groups.get(heading) ?? []), `[${command.name()}](#${command.name()})`]);
  }
  const blocks = [
    '# Command reference',
    '<!-- Written by `npm run generate:commands` from packages/cli/src/declarations. Edit those. -->',
    'Every command takes `-o json`, `--kubeconfig FILE` and `--help`. [The command line](command-line.md) covers what they share.',
    table(
      ['For', 'Commands'],
      [...groups].map(([heading, links]) => [heading, links.join(', ')]),
    ),
    '## Exit codes',
    table(
      ['Code', 'When'],
      Object.values(exitCodes).map(({ code, meaning }) => [String(code), sentence(meaning)]),
    ),
    ...commandsUnder(program).flatMap(section),
  ];
  return `${blocks.join('\n\n')}\n`;
}
