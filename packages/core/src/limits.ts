const MiB = 1024 * 1024;

export const limits = {
  objectBytes: 3 * MiB,
  objectDepth: 200,
  applyObjects: 20_000,
  applyBytes: 64 * MiB,
} as const;
