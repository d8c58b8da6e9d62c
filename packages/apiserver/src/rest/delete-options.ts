import { invalidField, parseAs, type Json } from '@flotilla/core';
import { z } from 'zod';
import { isSet } from '../http/request.ts';

const cascades = ['Background', 'Foreground', 'Orphan'] as const;

const optionsSchema = z.object({
  propagationPolicy: z.string().nullish(),
  orphanDependents: z.boolean().nullish(),
  preconditions: z.strictObject({ uid: z.string().nullish(), resourceVersion: z.string().nullish() }).nullish(),
  dryRun: z.array(z.literal('All')).nullish(),
});

/** An option that cannot be read is refused: ignoring it might delete what was meant to stay. */
export function readDeleteOptions(body: Json, query: URLSearchParams) {
  const parsed = parseAs(optionsSchema, body, 'DeleteOptions');
  const orphans = parsed.orphanDependents ?? isSet(query, 'orphanDependents');
  const given = parsed.propagationPolicy ?? query.get('propagationPolicy');
  const cascade = cascades.find((one) => one === (orphans ? 'Orphan' : (given ?? 'Background')));
  if (!cascade) throw invalidField('DeleteOptions', ['propagationPolicy'], `must be ${cascades.join(' or ')}`);
  return { cascade, preconditions: parsed.preconditions ?? {}, dryRun: Boolean(parsed.dryRun?.length) };
}
