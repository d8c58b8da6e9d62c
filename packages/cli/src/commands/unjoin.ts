import { count, describeRef, type UnjoinPlan, type UnjoinResult } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { confirmPreview, digestLine, type ConfirmFlags } from '../input/confirm.ts';
import { printResult } from '../output/print.ts';
import { removalLines } from '../output/removals.ts';

type Flags = ClientFlags & ConfirmFlags & { purge?: boolean; plan?: boolean; timeout?: number };

export async function run(name: string, flags: Flags): Promise<void> {
  const { purge, yes, timeout } = flags;
  const { client } = await connect(flags);
  const preview = () => client.planUnjoin(name, { purge });
  if (flags.plan) {
    const plan = await preview();
    return printResult(flags, { name, ...plan }, () => [...planLines(name, plan, purge), digestLine(plan)]);
  }

  const confirmation = await confirmPreview(flags, 'unjoined or removed', preview, (plan) => ({
    lines: plan.removals.length > 0 ? planLines(name, plan, purge) : [],
    needsAnswer: plan.removals.some(({ dataBearing }) => dataBearing),
  }));
  // Without a terminal no preview was shown, so send no digest for it. The hub then refuses to remove data unasked.
  const { shown } = process.stdin.isTTY ? confirmation : flags;
  const result = await client.unjoin(name, { purge, shown, confirmed: yes, timeoutSeconds: timeout && timeout / 1000 });
  printResult(flags, { name, ...result }, () => resultLines(name, result, purge));
}

function planLines(name: string, { removals, kept }: UnjoinPlan, purge = false): string[] {
  return [
    `Unjoining ${name} removes ${count(removals.length, 'object')} from it, and leaves ${kept.length} running.`,
    ...(removals.length > 0 ? removalLines(removals) : []),
    ...(purge ? kept.map((object) => `  ${describeRef(object)} stays, because ${object.reason}`) : []),
  ];
}

function resultLines(name: string, { removed, kept, stillMarked, left }: UnjoinResult, purge = false): string[] {
  return [
    `Unjoined ${name}. ${purge ? `Removed ${count(removed, 'object')}` : `Left ${count(kept, 'object')} running`} there.`,
    ...(stillMarked > 0
      ? [
          `The cluster did not answer or is suspended, so the hub's labels are still on ${count(stillMarked, 'object')}.`,
        ]
      : []),
    ...(left.length > 0 ? ['These could not be removed; delete them with kubectl if they should go:'] : []),
    ...left.map(({ object, reason }) => `  ${object}: ${reason}`),
  ];
}
