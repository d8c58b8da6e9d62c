import { z } from 'zod';
import { isJsonObject, type Json } from '../json/value.ts';

const operator = z.enum(['add', 'remove', 'replace']);
const value = z.custom<Json>().optional();

const imageSchema = z.strictObject({
  component: z.enum(['Registry', 'Repository', 'Tag']),
  operator,
  value: z.string().nullish(),
  predicate: z.strictObject({ path: z.string() }).nullish(),
});

const commandArgsSchema = z.strictObject({
  containerName: z.string(),
  operator: z.enum(['add', 'remove']),
  value: z.array(z.string()).nullish(),
});

/** `z.record` alone would let the key `__proto__` pass unchecked. */
const texts = z
  .custom((map) => !isJsonObject(map) || !Object.hasOwn(map, '__proto__'), 'must not have the key __proto__')
  .pipe(z.record(z.string(), z.string()));

const metadataSchema = z.strictObject({ operator, value: texts });

const subPatches = z.array(z.strictObject({ subPath: z.string(), operator, value })).nullish();
const fieldSchema = z.strictObject({ fieldPath: z.string(), json: subPatches, yaml: subPatches });

const plaintextSchema = z.strictObject({ path: z.string(), operator, value });

export const overridersSchema = z.strictObject({
  imageOverrider: z.array(imageSchema).nullish(),
  commandOverrider: z.array(commandArgsSchema).nullish(),
  argsOverrider: z.array(commandArgsSchema).nullish(),
  labelsOverrider: z.array(metadataSchema).nullish(),
  annotationsOverrider: z.array(metadataSchema).nullish(),
  fieldOverrider: z.array(fieldSchema).nullish(),
  plaintext: z.array(plaintextSchema).nullish(),
});

export type Overriders = z.infer<typeof overridersSchema>;
export type ImageOverrider = z.infer<typeof imageSchema>;
/** Changes a container's command or its args. */
export type CommandArgsOverrider = z.infer<typeof commandArgsSchema>;
/** Changes labels or annotations. */
export type MetadataOverrider = z.infer<typeof metadataSchema>;
export type FieldOverrider = z.infer<typeof fieldSchema>;
export type PlaintextOverrider = z.infer<typeof plaintextSchema>;
