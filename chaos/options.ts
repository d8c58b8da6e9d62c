import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError } from 'commander';

export interface Options {
  seed: string;
  faults: number;
  longest: number;
  quiet: number;
  withoutFence?: boolean;
}

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1 to 999999.');
  return Number(text);
}

export function readOptions(): Options {
  return new Command('npm run chaos --')
    .description('Changes objects on three local clusters under faults, and checks what the clusters store')
    .option('--seed <text>', 'decides the changes and the faults', `${randomInt(1e6)}`)
    .option('--faults <count>', 'how many faults', wholeNumber, 100)
    .option('--longest <seconds>', 'the longest fault; the others and the pace scale with it', wholeNumber, 12)
    .option('--quiet <seconds>', 'for how long the fleet must be silent at the end', wholeNumber, 25)
    .option('--without-fence', 'build agents whose updates and deletes have no preconditions; the run should fail')
    .parse()
    .opts<Options>();
}
