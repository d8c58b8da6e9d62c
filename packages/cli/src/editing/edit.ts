import type { HubClient } from '@flotilla/client';
import { Fault, isCluster, qualifiedName, sameJson, sleep, type Resource } from '@flotilla/core';
import type { Connection } from '../connection/connect.ts';
import type { ConfirmFlags } from '../input/confirm.ts';
import { printResult, type OutputFlags } from '../output/print.ts';
import { presentPlan } from '../planning/present.ts';
import { editWithRemovals } from './removals.ts';
import type { Selected } from './select.ts';

const maxAttempts = 50;
const maxBackoffMs = 100;

/** Must be pure, because it runs again on the latest object after a conflict. Throws to refuse the edit. */
export type Edit = (object: Resource) => Resource;

export interface Edited extends Selected {
  changed: boolean;
}

/** Tries the edit on every object before writing any, so that one refusal leaves them all unchanged. */
export async function editAll(client: HubClient, selected: readonly Selected[], edit: Edit): Promise<Edited[]> {
  for (const { object } of selected) edit(object);
  const results: Edited[] = [];
  for (const item of selected) results.push(await editOne(client, item, edit));
  return results;
}

/** Writes with the object's resourceVersion, and retries on conflict. */
async function editOne(client: HubClient, { kind, object }: Selected, edit: Edit, attempt = 1): Promise<Edited> {
  const wanted = edit(object);
  if (sameJson(wanted, object)) return { kind, object, changed: false };
  try {
    return { kind, object: await client.replace(kind, wanted), changed: true };
  } catch (error) {
    if (!(error instanceof Fault) || error.code !== 'Conflict' || attempt === maxAttempts) throw error;
    await sleep(Math.random() * maxBackoffMs);
    return editOne(client, { kind, object: await client.get(kind, object.metadata) }, edit, attempt + 1);
  }
}

/** As kubectl prints them: one object by itself, and several as a List. */
export function documentOf(selected: readonly Selected[]): object {
  const items = selected.map(({ object }) => object);
  return (items.length === 1 && items[0]) || { apiVersion: 'v1', kind: 'List', metadata: {}, items };
}

interface EditCommand {
  edit: Edit;
  /** Whether the edit can take objects off a cluster. */
  mayRemove?: boolean;
  /** Printed after the name of an object that the edit changed, such as `labeled`. */
  changed: string;
  unchanged: string;
}

export interface EditFlags extends OutputFlags, ConfirmFlags {
  /** Only show what the edit would do to the fleet. */
  plan?: boolean;
}

/** Unreachable clusters do not fail this plan, since they are often the reason for the edit. */
export async function planEdit(
  client: HubClient,
  selected: readonly Selected[],
  edit: Edit,
  { output }: OutputFlags,
): Promise<void> {
  const plan = await client.plan(selected.map(({ object }) => edit(object)));
  await presentPlan(plan, { output, maxUnreachable: Infinity });
}

/** The body of `label`, `taint`, `cordon` and `uncordon`. */
export async function editAndPrint(
  { client }: Connection,
  selected: readonly Selected[],
  { edit, mayRemove, changed, unchanged }: EditCommand,
  flags: EditFlags,
): Promise<void> {
  if (flags.plan) return planEdit(client, selected, edit, flags);
  const clusters = mayRemove ? selected.filter(({ object }) => isCluster(object)) : [];
  // A refusal must come before the clusters are written.
  for (const { object } of selected) edit(object);
  const confirmed = clusters.length > 0 ? await editWithRemovals(client, clusters, edit, flags) : undefined;
  const others = confirmed ? selected.filter((item) => !clusters.includes(item)) : selected;
  const results = [...(confirmed ?? []), ...(await editAll(client, others, edit))];
  printResult(flags, documentOf(results), () =>
    results.map((one) => `${qualifiedName(one.kind, one.object)} ${one.changed ? changed : unchanged}`),
  );
}
