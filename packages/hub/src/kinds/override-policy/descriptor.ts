import { hubKinds, listAt, overridePolicyProblems, overrideSpecSchema, valueAt } from '@flotilla/core';
import type { KindDescriptor } from '../descriptor.ts';
import { policyColumns } from '../shared-columns.ts';

export const overridePolicy: KindDescriptor = {
  names: hubKinds.overridePolicy,
  description: 'Changes objects of its own namespace on their way to a cluster. The templates stay as written.',
  columns: {
    usual: policyColumns({
      RULES: ({ spec }) => String(listAt(spec, 'overrideRules').length || Number(Boolean(valueAt(spec, 'overriders')))),
    }),
  },
  rights: { write: 'editor', holdsSecrets: true },
  spec: overrideSpecSchema,
  validate: overridePolicyProblems,
  fields: {
    overrideRules: 'The changes, each for some clusters. They apply as listed.',
    overriders: 'The changes. They apply in this order: image, command, args, labels, annotations, field, plaintext.',
    'spec.overriders': 'Deprecated: with spec.targetCluster, a single rule. Use overrideRules.',
    'spec.targetCluster': 'Deprecated: the clusters that spec.overriders is for. Use overrideRules.',
    imageOverrider: "Changes a part of the containers' images.",
    component: 'The part of the image. Tag stands for a digest too.',
    'imageOverrider.operator': 'add appends to the part, replace sets it, and remove drops it.',
    'imageOverrider.value': 'The text to append or to set.',
    predicate: 'Picks one image. It is needed for an init container, a CronJob or a custom resource.',
    'predicate.path': 'A JSON pointer to the image.',
    commandOverrider: "Changes a container's command.",
    argsOverrider: "Changes a container's args.",
    containerName: 'The name of the container.',
    'commandOverrider.value': 'The words to append, or to drop.',
    'argsOverrider.value': 'The words to append, or to drop.',
    labelsOverrider: "Changes the object's labels. add sets each key; replace and remove act on those that exist.",
    'labelsOverrider.value': 'The labels.',
    annotationsOverrider:
      "Changes the object's annotations. add sets each key; replace and remove act on those that exist.",
    'annotationsOverrider.value': 'The annotations.',
    fieldOverrider: 'Changes a JSON or YAML document that a string holds, such as a file in a ConfigMap.',
    fieldPath: 'A JSON pointer to the string.',
    json: 'The changes, if the document is JSON.',
    yaml: 'The changes, if the document is YAML.',
    subPath: 'A JSON pointer within the document.',
    plaintext: 'Changes any field, as a JSON patch does.',
    'plaintext.path': 'A JSON pointer, such as /spec/replicas. Write ~1 for "/" in a key, and ~0 for "~".',
    operator: 'What to do.',
    value: 'The new value, for add and replace.',
  },
};

export const clusterOverridePolicy: KindDescriptor = {
  ...overridePolicy,
  names: hubKinds.clusterOverridePolicy,
  description: 'Changes any objects on their way to a cluster. It applies before every OverridePolicy.',
};
