import { cached, type ParsedManifest } from '@flotilla/core';
import { parseManifests } from '../reading/parse.ts';
import type { Bundle } from './bundle.ts';
import type { Release } from './release.ts';
import { findEnabledCrds, type Environment } from './render-release.ts';
import { SharedRenders } from './sharing.ts';

/** Gives the objects in the `crds/` of a release's chart and of its enabled subcharts. They are large, so clusters share them. */
export function crdReader({ crds }: Bundle, signal: AbortSignal) {
  const selections = new SharedRenders<number[]>(() => []);
  const parsed = new Map<string, Promise<ParsedManifest[]>>();
  return async (release: Release, environment: Environment): Promise<ParsedManifest[]> => {
    const enabled = await selections.get(release, () => findEnabledCrds(release, environment), environment.signal);
    const files = crds.filter((_, index) => enabled.includes(index));
    return cached(parsed, enabled.join(), () => parseManifests(files, signal, { lastKeyWins: true }));
  };
}
