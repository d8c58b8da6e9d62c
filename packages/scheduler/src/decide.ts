import { isProtected, type ObjectKey } from '@flotilla/core';
import type { Placement, Revision, Work, Write } from '@flotilla/store';
import { applyRulesFor } from './claiming/claim.ts';
import type { Context } from './context.ts';
import { bind } from './placement/bind.ts';
import { gate } from './release/gate.ts';
import { revisionOf } from './release/revision.ts';
import { saveWork } from './release/save-work.ts';

export interface Decision {
  /** Empty if the stored binding and Works are as they should be. */
  writes: Write[];
  /** For each wanted cluster that gets nothing now, the reason. */
  holds: Map<string, string>;
}

/** Decides one template's binding and Works. It reads only through the context, and stores nothing. */
export function decide(context: Context, key: ObjectKey): Decision {
  const { reader } = context;
  const writes: Write[] = [];
  const holds = new Map<string, string>();

  const template = reader.get('objects', key);
  const stored = reader.get('bindings', key);
  const binding = template && bind(context, template, stored?.templateUid === template.uid ? stored : undefined);
  if (binding !== stored)
    writes.push(binding ? { table: 'bindings', put: binding } : { table: 'bindings', delete: key });

  const deletions = reader.find('deletions', 'template', key);
  const revisions: Revision[] = reader.find('revisions', 'template', key);
  const works = new Map<string, Work>(reader.find('works', 'template', key).map((work) => [work.cluster, work]));
  const wanted = new Map<string, Placement[]>();
  for (const placement of binding?.placements ?? []) {
    for (const cluster of placement.clusters) wanted.set(cluster, [...(wanted.get(cluster) ?? []), placement]);
  }
  const save = (work: Work) => {
    works.set(work.cluster, work);
    writes.push({ table: 'works', put: work });
  };

  const rules = template && applyRulesFor(reader, template);
  let revision: Revision | undefined;
  for (const cluster of new Set([...wanted.keys(), ...works.keys()])) {
    const work = works.get(cluster);
    const deletion = deletions.find(({ templateUid }) => templateUid === work?.templateUid);
    const verdict = gate({
      placements: binding && (wanted.get(cluster) ?? []),
      work,
      deletion,
      leaving: reader.get('members', cluster)?.leaving,
      protected: template !== undefined && isProtected(template.body),
    });

    if (verdict.action === 'hold' && wanted.has(cluster)) holds.set(cluster, verdict.reason);
    // A Work that gets nothing new keeps its rules, but "hands off" reaches it.
    const handsOff = rules?.strategy === 'ReadOnly' && work && !work.tombstone && work.options.strategy !== 'ReadOnly';
    const options = handsOff ? { options: { ...work.options, strategy: rules.strategy } } : {};
    if (verdict.action === 'hold' && handsOff) save({ ...work, ...options, generation: work.generation + 1 });
    if (verdict.action === 'tombstone' && work) {
      const applications = (deletion ?? template)?.applications ?? [];
      save({
        ...work,
        ...options,
        generation: work.generation + 1,
        tombstone: { ...verdict.tombstone, at: context.now, applications },
      });
    }
    if (verdict.action === 'write' && template) {
      revision ??= revisionOf(context, template, revisions);
      const content = {
        cluster,
        template: key,
        templateUid: template.uid,
        revision: revision.id,
        options: { ...rules, overwrite: verdict.overwrite || template.adopt === true },
      };
      const saved = saveWork(context, work, content);
      if (saved.outcome !== 'unchanged') save(saved.work);
    }
  }

  if (revision && !revisions.includes(revision)) writes.push({ table: 'revisions', put: revision });
  const released = new Set([...works.values()].map((work) => work.revision));
  for (const { id } of revisions) if (!released.has(id)) writes.push({ table: 'revisions', delete: id });
  for (const { templateUid } of deletions) writes.push({ table: 'deletions', delete: templateUid });
  return { writes, holds };
}
