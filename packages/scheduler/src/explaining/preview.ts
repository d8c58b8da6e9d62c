import type { ObjectKey } from '@flotilla/core';
import type { Binding, Stored } from '@flotilla/store';
import type { Context } from '../context.ts';
import { decide, type Decision } from '../decide.ts';

/** A decision on one template that is only explained, never stored. */
export interface Preview extends Decision {
  context: Context;
  key: ObjectKey;
  template: Stored<'objects'> | undefined;
  /** The binding after the decision, so that a change that is not scheduled yet is explained too. */
  binding: Binding | undefined;
}

export function previewOf(context: Context, key: ObjectKey): Preview {
  const { reader } = context;
  const decision = decide(context, key);
  const write = decision.writes.find((each) => each.table === 'bindings');
  const binding = write ? ('put' in write ? write.put : undefined) : reader.get('bindings', key);
  return { ...decision, context, key, template: reader.get('objects', key), binding };
}
