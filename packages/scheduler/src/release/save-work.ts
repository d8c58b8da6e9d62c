import { sameJson } from '@flotilla/core';
import type { Work } from '@flotilla/store';
import type { Context } from '../context.ts';

export type WorkContent = Pick<Work, 'cluster' | 'template' | 'templateUid' | 'revision' | 'options'>;

export interface SavedWork {
  outcome: 'created' | 'updated' | 'unchanged';
  work: Work;
}

/** The one place where a Work gets its permanent ID. */
export function saveWork(context: Context, existing: Work | undefined, content: WorkContent): SavedWork {
  if (!existing) {
    return { outcome: 'created', work: { id: context.newId(), generation: 1, createdAt: context.now, ...content } };
  }
  const { templateUid, revision, options } = existing;
  if (templateUid === content.templateUid && revision === content.revision && sameJson(options, content.options)) {
    return { outcome: 'unchanged', work: existing };
  }
  return { outcome: 'updated', work: { ...existing, ...content, generation: existing.generation + 1 } };
}
