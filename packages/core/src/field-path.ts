/** Where a value lies within another: map keys and list positions, outermost first. */
export type FieldPath = readonly (string | number)[];

/** Writes a path as Kubernetes does: `spec.containers[0].name`, `metadata.labels[app.kubernetes.io/name]`. */
export function formatPath(path: FieldPath): string {
  return path
    .map((step, index) => {
      if (typeof step === 'number' || !/^[\w$-]+$/.test(step)) return `[${step}]`;
      return index === 0 ? step : `.${step}`;
    })
    .join('');
}
