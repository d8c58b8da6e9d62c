/** On a read of an object with several contents: the variant that is shown, and those that differ from it. */
export const variantAnnotations = { shown: 'flotilla.dev/variant', others: 'flotilla.dev/variants' } as const;

/** `shop-prod` for an application, or `shop/prod` for one of its targets. Neither name can hold a slash. */
export function variantName(application: string, target?: string): string {
  return target === undefined ? application : `${application}/${target}`;
}

export function applicationOfVariant(name: string): string {
  return name.replace(/\/.*/, '');
}

/** What an export says beside its objects, each as JSON: on an Application what it has, and on a variant whose it is. */
export const exportAnnotations = {
  application: 'flotilla.dev/exported-application',
  variant: 'flotilla.dev/exported-variant',
} as const;
