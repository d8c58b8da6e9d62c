import type { ObjectKey } from '@flotilla/core';
import type { Binding } from '@flotilla/store';
import type { Context } from '../context.ts';
import { decide, type DecidedPart, type Decision } from '../decide.ts';
import { bindingOf } from '../variants/variants.ts';

/** A decision on one template, or on one of its variants, that is only explained, never stored. */
export interface Preview extends DecidedPart, Pick<Decision, 'waitReasons'> {
  context: Context;
  key: ObjectKey;
  /** The binding after the decision, so that a change that is not scheduled yet is explained too. */
  binding: Binding | undefined;
}

/** One for a template without variants, and otherwise one for each variant, with those that are being removed. */
export function previewsOf(context: Context, key: ObjectKey): Preview[] {
  const { writes, waitReasons, parts } = decide(context, key);
  const write = writes.find((each) => each.table === 'bindings');
  const binding = write ? ('put' in write ? write.put : undefined) : context.reader.get('bindings', key);
  return parts
    .filter(({ template, works }, index) => template ?? (index === 0 || works.size > 0))
    .map((part) => ({ ...part, context, key, waitReasons, binding: bindingOf(binding, part.variant) }));
}
