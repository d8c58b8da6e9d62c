import type { HubClient } from '@flotilla/client';
import { describeProblem, Fault, parseJson, readManifests, savedPlanSchema } from '@flotilla/core';
import type { ApplyOptions, Manifest, Plan, SavedPlan } from '@flotilla/core';

export interface Question extends ApplyOptions {
  /** Manifests, or a saved plan. */
  bytes: Uint8Array;
  source: string;
  offline: boolean;
}

export interface Answer extends Plan {
  source: string;
  /** Of a saved plan. */
  savedAt?: string;
  stale?: string[];
}

function asSavedPlan(bytes: Uint8Array): SavedPlan | undefined {
  try {
    return savedPlanSchema.parse(parseJson(new TextDecoder().decode(bytes)));
  } catch {
    return undefined;
  }
}

/** The hub knows objects by their index, and people by their lines. */
function located(error: unknown, manifests: readonly Manifest[]): unknown {
  if (!(error instanceof Fault) || error.problems.length === 0) return error;
  const lines = error.problems.map((problem) => {
    const manifest = manifests[problem.index ?? -1];
    return (manifest ? `${manifest.source}:${manifest.lineOf(problem.path)}: ` : '') + describeProblem(problem);
  });
  return new Fault(error.code, lines.join('\n'));
}

export async function askForPlan(hub: HubClient, { bytes, source, offline, ...options }: Question): Promise<Answer> {
  const saved = asSavedPlan(bytes);
  if (saved) return { ...(await hub.planSaved(saved, { offline })), source, savedAt: saved.createdAt };
  const manifests = readManifests(bytes, source);
  if (manifests.length === 0)
    throw new Fault('BadRequest', 'There is no object to plan. Paste manifests, or open a file.');
  const objects = manifests.map(({ value }) => value);
  const plan = await hub
    .plan(objects, { ...options, offline })
    .catch((error: unknown) => Promise.reject(located(error, manifests)));
  return { ...plan, source };
}
