import { applicationKind, applicationName, condition, created, named } from '@flotilla/core';
import { z } from 'zod';
import type { KindDescriptor } from '../descriptor.ts';
import { applicationStatus } from './status.ts';

/** A field that the schema knows, so that it is refused by name and not taken for a typo. */
const unsupported = (purpose: string) =>
  z
    .unknown()
    .refine(
      (value) => value === null,
      'is not supported yet; leave it out, and send the objects with flotilla apply --app',
    )
    .optional()
    .describe(`Not supported yet. ${purpose}`);

const spec = z
  .strictObject({
    namespace: unsupported('The namespace for objects that name none, and for the Helm release.'),
    git: unsupported('A Git repository that holds manifests, a kustomization or a chart.'),
    oci: unsupported('An OCI artifact that holds manifests, a kustomization or a chart.'),
    helm: unsupported('A chart and its values.'),
    kustomize: unsupported('Images and patches, over what was rendered.'),
    targets: unsupported('Sets of clusters, each with its own variant of the source.'),
    dependsOn: unsupported('The applications that must be healthy first.'),
    sync: unsupported('Whether a new commit goes out by itself.'),
    prune: unsupported('Whether objects that have left the source are deleted.'),
    intervalSeconds: unsupported('How often the source is polled.'),
    team: unsupported('The team within whose limits the source acts.'),
    admin: unsupported('Whether the source may hold kinds that only admins write.'),
  })
  .nullish();

export const application: KindDescriptor = {
  names: applicationKind,
  description: 'A set of objects that are applied, pruned and deleted together. `flotilla apply --app` creates one.',
  columns: {
    usual: {
      ...named,
      READY: condition('Ready', 'status'),
      REASON: condition('Ready', 'reason'),
      ...created,
      MESSAGE: condition('Ready', 'message'),
    },
  },
  rights: { write: 'editor' },
  spec,
  objectName: applicationName,
  status: applicationStatus,
};
