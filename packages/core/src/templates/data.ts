import { z } from 'zod';
import type { Problem } from '../fault.ts';
import { kinds } from '../kinds/well-known.ts';
import { problemsWith } from '../validation/schemas.ts';
import { groupKindOf, isKind } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';

function isBase64(value: string): boolean {
  const joined = value.replace(/[\r\n]/g, '');
  return joined.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(joined);
}

const texts = z.record(z.string(), z.string().nullable()).nullish();
const encoded = (hint: string) =>
  z
    .record(z.string(), z.string().refine(isBase64, `must be base64; plain text goes under ${hint}`).nullable())
    .nullish();

const secretSchema = z.looseObject({ data: encoded('stringData'), stringData: texts });
const configMapSchema = z.looseObject({ data: texts, binaryData: encoded('data') });

/** Checks the values of Secrets and ConfigMaps on the hub, because a member's refusal would quote them. */
export function dataProblems(resource: Resource): Problem[] {
  const kind = groupKindOf(resource);
  if (isKind(kind, kinds.secret)) return problemsWith(secretSchema, resource);
  return isKind(kind, kinds.configMap) ? problemsWith(configMapSchema, resource) : [];
}
