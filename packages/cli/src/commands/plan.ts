import { Fault, type Plan, type PlanOptions } from '@flotilla/core';
import type { ClientFlags } from '../connection/connect.ts';
import { readDeletion, type DeletionFlags } from '../input/deletion.ts';
import { submitInput, type SubmissionFlags } from '../input/submission.ts';
import { presentPlan, type PresentFlags } from '../planning/present.ts';

type Flags = Omit<ClientFlags, 'output'> &
  SubmissionFlags &
  DeletionFlags &
  PresentFlags & { delete?: boolean; offline?: boolean; timeout: number };

export async function run(kind: string | undefined, names: string[], flags: Flags): Promise<void> {
  await presentPlan(await requestPlan(kind, names, flags), flags);
}

async function requestPlan(kind: string | undefined, names: string[], flags: Flags): Promise<Plan> {
  const { offline, out, timeout } = flags;
  const options: PlanOptions = { offline, save: out !== undefined, timeoutSeconds: timeout / 1000 };
  if (flags.delete) {
    const { client, deletion } = await readDeletion(kind, names, flags);
    return client.planDelete(deletion, options);
  }
  if (kind !== undefined || flags.orphan || flags.ignoreNotFound) {
    throw new Fault(
      'BadRequest',
      'KIND NAME, --orphan and --ignore-not-found go with --delete. To plan an apply, use -f PATH or -k DIR.',
    );
  }
  return (await submitInput(flags, (client, objects, given) => client.plan(objects, { ...given, ...options }))).result;
}
