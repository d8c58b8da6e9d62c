import { Argument, type Command } from 'commander';
import type { OutputFlags } from '../output/print.ts';
import { declaringOn, lazily } from './declare.ts';

const completion = () => import('../commands/completion.ts');

export function declareShellCommands(program: Command): void {
  const command = declaringOn(program);

  command('completion', 'print the script that lets a shell complete commands, flags and names', [
    'completion bash > ~/.local/share/bash-completion/completions/flotilla',
    'completion zsh > "${fpath[1]}/_flotilla"',
    'completion fish > ~/.config/fish/completions/flotilla.fish',
  ])
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .action(lazily(completion));

  command('version', "print the command's version", 'version').action(async (flags: OutputFlags) => {
    const version = program.version() ?? '';
    (await import('../output/print.ts')).printResult(flags, { version }, () => [version]);
  });

  program
    .command('__complete [words...]', { hidden: true })
    .action(async (words: string[]) => (await completion()).complete(program, words));
}
