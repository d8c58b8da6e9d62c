import { compareText, count, describeRef, type ObjectRef } from '@flotilla/core';
import { Action } from '../components/action.tsx';
import type { DialogContent } from '../components/dialog.tsx';
import { ClusterNames } from '../components/lists.tsx';
import { useHub } from '../hub/live.ts';

/** Retries an object's failed Works: on `cluster`, or on all clusters. */
export function RetryAction({ object, cluster }: { object: ObjectRef; cluster?: string }) {
  const [hub, name] = [useHub(), describeRef(object)];
  const request = { objects: [object], cluster };
  const ask = async (): Promise<DialogContent> => {
    const { works, digest } = await hub.retry({ ...request, dryRun: true });
    if (works.length === 0) return { title: 'Nothing to retry', body: <p>No cluster waits to try {name} again.</p> };
    return {
      title: `Retry ${name} now?`,
      body: (
        <p>
          It is tried again on <ClusterNames names={works.map((work) => work.cluster).sort(compareText)} />
        </p>
      ),
      confirm: () =>
        hub.retry({ ...request, shown: digest }).then(() => `Trying again on ${count(works.length, 'cluster')}.`),
    };
  };
  return <Action label="Retry" subject={name} needs="editor" ask={ask} />;
}
