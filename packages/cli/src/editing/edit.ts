import type { HubClient } from '@flotilla/client';
import { Fault, isCluster, qualifiedName, sameJson, sleep, type Resource } from '@flotilla/core';
import type { OutputFlags } from '../flags.ts';
import type { ConfirmFlags } from '../input/confirm.ts';
import { printResult } from '../output/print.ts';
import { presentPlan } from '../planning/present.ts';
import { editWithRemovals } from './removals.ts';
import type { Selected } from './select.ts';

const maxAttempts = 50;
const maxBackoffMs = 100;

/** Pure, since it runs again on whatever another writer has made of the object. It throws to refuse. */
export type Edit = (object: Resource) => Resource;

export interface Edited extends Selected {
  changed: boolean;
}

/** If the edit refuses any object as it was read, none is written. */
export async function editAll(client: HubClient, selected: readonly Selected[], edit: Edit): Promise<Edited[]> {
  for (const { object } of selected) edit(object);
  const results: Edited[] = [];
  for (const item of selected) results.push(await editOne(client, item, edit));
  return results;
}

/** Writes only over the version that the edit has seen. */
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

export interface Verbs {
  changed: string;
  unchanged: string;
}

function editLines(results: readonly Edited[], verbs: Verbs): string[] {
  return results.map(
    ({ kind, object, changed }) => `${qualifiedName(kind, object)} ${changed ? verbs.changed : verbs.unchanged}`,
  );
}

export interface EditFlags extends OutputFlags, ConfirmFlags {
  /** Only show what the edit would do to the fleet. */
  plan?: boolean;
}

/** A cluster that cannot be checked is no failure here, since that is often the reason for the edit. */
export async function planEdit(
  client: HubClient,
  selected: readonly Selected[],
  edit: Edit,
  { output }: OutputFlags,
): Promise<void> {
  await presentPlan(await client.plan(selected.map(({ object }) => edit(object))), {
    output,
    maxUnreachable: Infinity,
  });
}

/** The whole of a command that edits objects. */
export async function editAndPrint(
  client: HubClient,
  selected: readonly Selected[],
  { edit, mayRemove, ...verbs }: Verbs & { edit: Edit; /** It can take objects off a cluster. */ mayRemove?: boolean },
  flags: EditFlags,
): Promise<void> {
  if (flags.plan) return planEdit(client, selected, edit, flags);
  const clusters = mayRemove ? selected.filter(({ object }) => isCluster(object)) : [];
  for (const { object } of selected) edit(object);
  const confirmed = clusters.length > 0 ? await editWithRemovals(client, clusters, edit, flags) : undefined;
  const others = confirmed ? selected.filter((item) => !clusters.includes(item)) : selected;
  const results = [...(confirmed ?? []), ...(await editAll(client, others, edit))];
  printResult(flags, documentOf(results), () => editLines(results, verbs));
}
