import { isCopyOf, type ObjectKey, type TargetStatus, type TemplateStatus } from '@flotilla/core';
import { applicationPlacedBy, bindingOf, isVariantOf, renderFor } from '@flotilla/scheduler';
import type { Binding, Reader } from '@flotilla/store';
import type { TemplateTotals } from './template-totals.ts';
import { placementMessage } from './work-state.ts';

type Placed = Pick<TemplateStatus, 'placement' | 'message'>;

function placedBy(binding: Binding | undefined): Placed {
  if (!binding) return { placement: 'Unclaimed', message: 'No policy selects it' };
  return { placement: binding.state, message: placementMessage(binding) };
}

/** A shared template's binding as one application has it. That another has placed it says nothing of this one. */
function shareOf(binding: Binding | undefined, application: string | undefined): Binding | undefined {
  if (binding?.state !== 'Scheduled' || application === undefined) return binding;
  const placements = binding.placements.filter((one) => (applicationPlacedBy(one) ?? application) === application);
  const [first] = placements;
  if (!first) return binding.required ? binding : undefined;
  const fits = placements.some(({ unplaceable }) => unplaceable === undefined);
  return fits ? binding : { ...binding, state: 'NoCluster', policy: first.policy, placements };
}

/** How a template is placed. With variants, that is how the worst is, of this application's or of all. */
export function placementOf(reader: Reader, key: ObjectKey, application: string | undefined): Placed {
  const [object, binding] = [reader.get('objects', key), reader.get('bindings', key)];
  if (!object) return { placement: 'Deleted', message: binding && placementMessage(binding) };
  if (!object.variants) return placedBy(shareOf(binding, application));
  const own = object.variants.flatMap(({ name }) =>
    isVariantOf(name, application) ? { name, ...placedBy(bindingOf(binding, name)) } : [],
  );
  const bound = own.filter(({ placement }) => placement !== 'Unclaimed');
  const worst = bound.find(({ placement }) => placement !== 'Scheduled') ?? bound[0] ?? own[0];
  if (!worst) return { placement: 'Deleted' };
  const troubled = worst.message ? worst : own.find(({ message }) => message);
  return {
    placement: worst.placement,
    message: own.length > 1 && troubled ? `Variant ${troubled.name}: ${troubled.message}` : worst.message,
  };
}

interface Known {
  reader: Reader;
  applications: readonly string[];
  /** The scheduler has seen the latest change. */
  isDecided: boolean;
}

/**
 * Adds the commit or digest of each copy. A copy that waits for nothing has the content of its cluster's render, however
 * old its Work is. Any other has the revision that brought its content.
 */
export function withRevisions(
  template: TemplateTotals,
  targets: TargetStatus[],
  { reader, applications, isDecided }: Known,
) {
  const fed = applications.filter((name) => reader.find('renders', 'application', name).length > 0);
  if (fed.length === 0) return targets;
  return targets.map((target): TargetStatus => {
    const { cluster } = target;
    const work = template.workOn(cluster);
    if (!work) return target;
    const isCurrent = isDecided && !work.tombstone && !template.particulars.waitReasons.has(cluster);
    const application = isCurrent ? fed.find((name) => isCopyOf(target, name)) : undefined;
    const render = application === undefined ? undefined : renderFor(reader, application, cluster);
    const hasIt = render && !render.leftovers?.includes(template.key);
    return { ...target, revision: hasIt ? render.revision : work.revision };
  });
}
