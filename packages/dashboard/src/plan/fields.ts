/** The labels of the form's fields, by the names of the options that they set. */
export const fieldLabels = {
  app: 'Application',
  namespace: 'Namespace',
  to: 'To clusters',
  prune: 'Prune',
  adopt: 'Adopt',
} as const;

const labels = new Map<unknown, string>(Object.entries(fieldLabels));

export function labelOf(option: unknown): string | undefined {
  const label = labels.get(option);
  return label && `“${label}”`;
}

/** Replaces the command-line flags in a message from the hub with the labels of the form's fields. */
export function inFormTerms(message: string): string {
  return message
    .replace('--app NAME --to SELECTOR', '--app and --to')
    .replace(/(?<=^|\s)--([a-z]+)(?=$|[\s.,;])/g, (flag, option: string) => labelOf(option) ?? flag);
}
