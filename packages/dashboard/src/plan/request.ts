import type { HubClient } from '@flotilla/client';
import { describeProblem, Fault, parseJson, readManifests, savedPlanSchema } from '@flotilla/core';
import type { ApplyOptions, ParsedManifest, Plan, SavedPlan } from '@flotilla/core';
import { inFormTerms, labelOf } from './fields.ts';

export interface PlanInput extends ApplyOptions {
  /** Manifests, or a saved plan. */
  bytes: Uint8Array;
  source: string;
  offline: boolean;
}

export interface PlanResult extends Plan {
  source: string;
  plannedAt: number;
  /** The saved plan that was opened, and what had changed since it was made. */
  opened?: { plan: SavedPlan; stale: string[] };
}

function asSavedPlan(bytes: Uint8Array): SavedPlan | undefined {
  try {
    return savedPlanSchema.parse(parseJson(new TextDecoder().decode(bytes)));
  } catch {
    return undefined;
  }
}

/** Rewrites an error to name lines and form fields, where the hub names object indexes and flags. */
function withLocations(error: unknown, manifests: readonly ParsedManifest[]): unknown {
  if (!(error instanceof Fault)) return error;
  if (error.problems.length === 0) return new Fault(error.code, inFormTerms(error.message));
  const lines = error.problems.map((problem) => {
    const manifest = manifests[problem.index ?? -1];
    if (manifest) return `${manifest.file}:${manifest.lineOf(problem.path)}: ${inFormTerms(describeProblem(problem))}`;
    const label = labelOf(problem.path[0]);
    return label ? `${label} ${problem.message}` : describeProblem(problem);
  });
  return new Fault(error.code, lines.join('\n'));
}

export async function requestPlan(
  hub: HubClient,
  { bytes, source, offline, ...options }: PlanInput,
): Promise<PlanResult> {
  const [saved, plannedAt] = [asSavedPlan(bytes), Date.now()];
  if (saved) {
    const { stale, ...planned } = await hub.planSaved(saved, { offline });
    return { ...planned, source, plannedAt, opened: { plan: saved, stale } };
  }
  const manifests = readManifests(bytes, source);
  if (manifests.length === 0)
    throw new Fault('BadRequest', 'There is no object to plan. Paste manifests, or open a file.');
  const objects = manifests.map(({ value }) => value);
  const plan = await hub
    .plan(objects, { ...options, offline })
    .catch((error: unknown) => Promise.reject(withLocations(error, manifests)));
  return { ...plan, warnings: plan.warnings.map(inFormTerms), source, plannedAt };
}
