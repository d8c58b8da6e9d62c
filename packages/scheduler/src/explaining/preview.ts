import type { ObjectKey } from '@flotilla/core';
import type { Binding, Stored } from '@flotilla/store';
import type { Context } from '../context.ts';
import { decide, type Decision } from '../decide.ts';

/** The scheduler's decision on one template, made only to be read. */
export interface Preview extends Decision {
  context: Context;
  key: ObjectKey;
  /** Absent once it is deleted. */
  template: Stored<'objects'> | undefined;
  /** As the decision leaves it, so that a change which is not yet scheduled is explained too. */
  binding: Binding | undefined;
}

export function previewOf(context: Context, key: ObjectKey): Preview {
  const { reader } = context;
  const decision = decide(context, key);
  const write = decision.writes.find((each) => each.table === 'bindings');
  const binding = write ? ('put' in write ? write.put : undefined) : reader.get('bindings', key);
  return { ...decision, context, key, template: reader.get('objects', key), binding };
}
