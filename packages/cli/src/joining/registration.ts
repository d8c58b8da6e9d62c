import type { Labels } from '@flotilla/core';

/** The flags that describe the Cluster, in push and pull mode alike. */
export interface RegistrationFlags {
  label?: Labels;
  annotation?: Labels;
  provider?: string;
  region?: string;
  zone?: string[];
  cordoned?: boolean;
  replace?: boolean;
}

export function registrationOf(name: string, flags: RegistrationFlags) {
  const { label: labels, annotation: annotations, provider, region, zone: zones, cordoned, replace } = flags;
  return { name, labels, annotations, spec: { provider, region, zones }, cordoned, replace };
}

export function cordonLines(name: string, { cordoned }: RegistrationFlags): string[] {
  return cordoned ? [`${name} is cordoned: nothing new is placed there until you run flotilla uncordon ${name}`] : [];
}
