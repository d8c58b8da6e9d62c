import { z } from 'zod';
import { apiVersion, dnsLabel, kindName } from '../objects/names.ts';
import { labelSelectorSchema } from '../selectors/labels.ts';

const resourceSelectorSchema = z.strictObject({
  apiVersion,
  kind: kindName,
  namespace: dnsLabel().or(z.literal('')).nullish(),
  name: z.string().nullish(),
  labelSelector: labelSelectorSchema.nullish(),
});

export const resourceSelectorsSchema = z.array(resourceSelectorSchema).min(1, 'needs at least one selector');

export type ResourceSelector = z.infer<typeof resourceSelectorSchema>;

const clusterFieldSchema = z.strictObject({
  key: z.enum(['provider', 'region', 'zone']),
  operator: z.enum(['In', 'NotIn']),
  values: z.array(z.string()).min(1, 'needs at least one value'),
});

export const clusterAffinitySchema = z.strictObject({
  clusterNames: z.array(z.string()).nullish(),
  exclude: z.array(z.string()).nullish(),
  labelSelector: labelSelectorSchema.nullish(),
  fieldSelector: z.strictObject({ matchExpressions: z.array(clusterFieldSchema).nullish() }).nullish(),
});

export type ClusterAffinity = z.infer<typeof clusterAffinitySchema>;
