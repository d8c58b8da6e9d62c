import type { View } from '@flotilla/apiserver';
import { hubKinds, refOfKey, timestamp } from '@flotilla/core';
import type { Stored } from '@flotilla/store';
import { readableName, type ViewSource } from '../views.ts';

function eventView(event: Stored<'events'>): View {
  const ref = refOfKey(event.template);
  const [namespace, name] = [ref.namespace || 'default', readableName(ref, event.id)];
  const { reason, message, count, version } = event;
  const render = () => ({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: {
      name,
      namespace,
      uid: event.id,
      resourceVersion: String(version),
      creationTimestamp: timestamp(event.firstAt),
    },
    involvedObject: {
      apiVersion: event.apiVersion,
      kind: ref.kind,
      namespace: ref.namespace || undefined,
      name: ref.name,
      uid: event.templateUid,
    },
    type: reason === 'Failed' || reason === 'Left' ? 'Warning' : 'Normal',
    reason,
    message,
    count,
    firstTimestamp: timestamp(event.firstAt),
    lastTimestamp: timestamp(event.lastAt),
    source: { component: 'flotilla', host: event.cluster },
  });
  return { kind: hubKinds.event, namespace, name, accessNamespace: ref.namespace, version, render };
}

export const eventViews: ViewSource = {
  list: (reader) => reader.all('events').map(eventView),

  changes: (_reader, commit) =>
    commit
      .filter((change) => change.table === 'events')
      .map(({ version, before, after }) => ({
        version,
        before: before && eventView(before),
        after: after && eventView(after),
      })),
};
