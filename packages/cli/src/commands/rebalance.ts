import { count, describeRef, type RebalanceRequest } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { readSelection } from '../input/names.ts';
import { describeChanges } from '../output/moves.ts';
import { printResult, warn } from '../output/print.ts';

export async function run(
  kind: string | undefined,
  names: string[],
  flags: ClientFlags & Omit<RebalanceRequest, 'objects'>,
): Promise<void> {
  const connection = await connect(flags);
  const selection = await readSelection(connection, kind, names, flags);
  const result = await connection.client.rebalance({ ...selection, all: flags.all });
  const { rebalanced, moves, warnings } = result;
  printResult(flags, result, () => [
    ...moves.map((move) => `${describeRef(move)}: ${describeChanges(move)}`),
    `Rebalanced ${count(rebalanced, 'object')}; ${moves.length === 0 ? 'nothing moves' : `${moves.length} will move`}`,
  ]);
  for (const warning of warnings) warn(warning);
}
