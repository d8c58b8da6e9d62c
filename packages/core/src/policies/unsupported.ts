import { z } from 'zod';
import { sameJson } from '../json/equal.ts';
import type { Json } from '../json/value.ts';

/**
 * A field that Karmada has and Flotilla does not act on. It is refused by name, unless it holds a value that asks for
 * what Flotilla does anyway, as the defaults in a file exported from Karmada do.
 */
export function unsupported(...harmless: Json[]) {
  return z
    .custom<Json>(
      (value) => value === null || harmless.some((allowed) => sameJson(value, allowed)),
      'is not supported yet; remove it',
    )
    .optional();
}
