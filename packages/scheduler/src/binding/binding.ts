import { sameRecord } from '@flotilla/core';
import type { Binding, Stored, Waits } from '@flotilla/store';
import { policiesSelecting } from '../claiming/claim.ts';
import { priorityOf } from '../claiming/prerequisites.ts';
import { isInEffect } from '../claiming/terms.ts';
import type { Context } from '../context.ts';
import { requirementsOf } from '../dependencies/required.ts';
import { bind, wantedClusters } from './claimed.ts';
import type { Placed } from './place.ts';
import type { Subject } from './subject.ts';
import { watchesOf } from './watches.ts';

/**
 * Builds the binding from the policies' placements and the workloads that need the template. Without either, there is none.
 * @param ranked The policies of any kind that select the template, best first.
 */
export function desiredBinding(
  context: Context,
  template: Stored<'objects'>,
  subject: Subject,
  ranked: Stored<'objects'>[],
  previous: Binding | undefined,
): { binding: Binding | undefined; placed: Placed[] } {
  const { reader } = context;
  const selecting = policiesSelecting(reader, template, ranked);
  const claimed = bind(context, template, subject, selecting, previous);
  const own = { works: subject.works, placed: () => (claimed ? wantedClusters(claimed) : []) };
  const required = requirementsOf(context, template.key, own, previous?.required);
  if (!claimed && required.length === 0) return { binding: undefined, placed: [] };

  const { state, policy, placements, placed } = claimed ?? { state: 'Scheduled', placements: [], placed: [] };
  const isLagging = selecting.some((one) => !isInEffect(one, template));
  const watches = watchesOf(subject, placements, isLagging);
  const isServed = placed.length > 0 || required.some(({ lapsed }) => !lapsed);
  const { apiVersion, templateGeneration } =
    previous && !isServed
      ? previous
      : { apiVersion: template.body.apiVersion, templateGeneration: template.generation };
  const binding = {
    template: template.key,
    templateUid: template.uid,
    uid: previous?.uid ?? context.newId(),
    generation: previous?.generation ?? 0,
    createdAt: previous?.createdAt ?? context.now,
    apiVersion,
    templateGeneration,
    state,
    policy,
    placements,
    required: required.length > 0 ? required : undefined,
    priority: placed[0] && priorityOf(reader, placed[0].placement.terms),
    watches: watches.length > 0 ? watches : undefined,
  };
  return { binding, placed };
}

/** The binding to store. Returns `previous` itself if nothing changed. */
export function withWaitReasons(binding: Binding, reasons: Waits['reasons'], previous?: Stored<'bindings'>): Binding {
  const next = reasons.length > 0 ? { ...binding, waitReasons: reasons } : binding;
  if (previous && sameRecord({ ...next, version: previous.version }, previous)) return previous;
  return { ...next, generation: next.generation + 1 };
}
