import { z } from 'zod';

const label = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const subdomain = `${label}(\\.${label})*`;
const word = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';

function text(maxLength: number, pattern: string, rule: string) {
  const whole = new RegExp(`^(${pattern})$`);
  return z.string().refine((value) => value.length <= maxLength && whole.test(value), rule);
}

export function dnsLabel(maxLength = 63) {
  return text(maxLength, label, `must be at most ${maxLength} lower-case letters, digits and inner "-"`);
}

export const dnsSubdomain = text(253, subdomain, 'must be at most 253 lower-case letters, digits and inner "-" or "."');

/** Short enough that `karmada-es-<name>` is a namespace name. */
export const clusterName = dnsLabel(52);

export const applicationName = dnsLabel();

export const labelKey = text(
  317,
  `(${subdomain}/)?${word}`,
  'must be an optional "domain/" and then at most 63 letters, digits and inner "-", "_" or "."',
);

export const labelValue = text(63, `(${word})?`, 'must be at most 63 letters, digits and inner "-", "_" or "."');

export const apiVersion = text(317, `(${subdomain}/)?${label}`, 'must look like "v1" or "apps/v1"');

export const kindName = text(63, '[A-Za-z][-A-Za-z0-9]*', 'must be the name of a kind, such as Deployment');

/** The rule for names that all kinds share. A member applies each kind's stricter rule. */
export const objectName = z
  .string()
  .min(1, 'is required')
  .max(253, 'must be at most 253 characters')
  .refine(
    (name) => name !== '.' && name !== '..' && !/[/%\p{Cc}\p{Cs}]/u.test(name),
    'must not be "." or "..", or contain "/", "%" or a control character',
  );

/** A valid name that begins like the template's and ends in a unique ID. */
export function readableName({ name }: { name: string }, id: string): string {
  const start = name.toLowerCase().slice(0, 200);
  return [...(start.match(/[a-z0-9]+/g) ?? []), id].join('-');
}
