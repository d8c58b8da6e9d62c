import { age, field, hubKinds, mapAt, stringAt } from '@flotilla/core';
import type { KindDescriptor } from '../descriptor.ts';
import { refText } from '../shared-columns.ts';
import { eventCollection } from './collection.ts';

export const event: KindDescriptor = {
  names: hubKinds.event,
  description: 'What happened to a template on one cluster. Read-only.',
  columns: {
    usual: {
      'LAST SEEN': (object) => age(stringAt(object, 'lastTimestamp')),
      TYPE: field('type'),
      REASON: field('reason'),
      OBJECT: (object) => refText(stringAt(object, 'involvedObject', 'kind'), mapAt(object, 'involvedObject')),
      COUNT: field('count'),
      MESSAGE: field('message'),
    },
  },
  rights: { write: 'nobody' },
  collection: eventCollection,
};
