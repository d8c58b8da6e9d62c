import { count, Fault, type BrakeSettings } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { confirmPreview, digestLine, type ConfirmFlags } from '../input/confirm.ts';
import { printResult, table } from '../output/print.ts';
import { removalLines, holdLines } from '../output/removals.ts';

const nothingHeld = 'The deletion brake holds nothing.';

export async function list(flags: ClientFlags): Promise<void> {
  const { client } = await connect(flags);
  const result = await client.holds();
  const advice = 'To go ahead: flotilla holds confirm ID, or --all. To keep the objects, undo the change.';
  printResult(flags, result, () =>
    result.holds.length > 0 ? [...result.holds.flatMap((hold) => [...holdLines(hold), '']), advice] : [nothingHeld],
  );
}

export async function confirm(
  ids: string[],
  flags: ClientFlags & ConfirmFlags & { all?: boolean; dryRun?: boolean },
): Promise<void> {
  if (ids.length > 0 === Boolean(flags.all))
    throw new Fault('BadRequest', 'Give either the IDs of holds, or --all. See flotilla holds list.');
  const { client } = await connect(flags);
  const request = flags.all ? { all: true } : { ids };
  const preview = () => client.confirmHolds({ ...request, dryRun: true });
  if (flags.dryRun) {
    const result = await preview();
    return printResult(flags, result, () =>
      result.holds.length > 0 ? [...result.holds.flatMap(holdLines), digestLine(result)] : [nothingHeld],
    );
  }

  // Only --all prompts. A hold never grows, so a user who names its ID has already seen all its removals.
  const { shown, asked } =
    flags.all && process.stdin.isTTY
      ? await confirmPreview(flags, 'confirmed', preview, ({ holds }) => ({
          lines: holds.flatMap(holdLines),
          needsAnswer: false,
        }))
      : { shown: flags.shown, asked: undefined };
  const result = await client.confirmHolds({ ...request, shown });
  const lines = result.holds.flatMap(({ id, removals }) => [
    `Hold ${id} confirmed: ${count(removals.length, 'removal')}`,
    ...(asked ? [] : removalLines(removals, 'LEAVES')),
  ]);
  printResult(flags, result, () => (lines.length > 0 ? lines : [nothingHeld]));
}

type SettingFlags = Partial<Omit<BrakeSettings, 'windowSeconds'>> & { window?: number };

export async function settings(flags: ClientFlags & SettingFlags): Promise<void> {
  const { client } = await connect(flags);
  const { objects, objectsPercent, clusters, clustersPercent, window, namedDeletes } = flags;
  const windowSeconds = window === undefined ? undefined : Math.ceil(window / 1000);
  const changes = { objects, objectsPercent, clusters, clustersPercent, windowSeconds, namedDeletes };
  const now = await client.brakeSettings(changes);
  printResult(flags, now, () =>
    table([
      ['SETTING', 'VALUE', 'MEANING'],
      ['--objects', `${now.objects}`, 'hold when a cluster would lose more objects than this'],
      ['--objects-percent', `${now.objectsPercent}`, 'and over this share of what it has from the hub'],
      ['--clusters', `${now.clusters}`, 'hold when an object would leave more clusters than this'],
      ['--clusters-percent', `${now.clustersPercent}`, 'and over this share of those that have it'],
      ['--window', `${now.windowSeconds}s`, 'for how long a removal counts'],
      ['--named-deletes', `${now.namedDeletes}`, 'whether deletes by name count too'],
    ]),
  );
}
