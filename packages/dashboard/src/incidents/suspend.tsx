import { count, describeRef, describeScope, someOf } from '@flotilla/core';
import type { ResumeResult, SuspensionRequest, SuspensionScope } from '@flotilla/core';
import { useQuery } from '@tanstack/react-query';
import { useFleet, useHub } from '../hub/live.ts';
import { Action } from '../parts/action.tsx';
import { DriftDiff } from '../parts/diff.tsx';
import { List } from '../parts/lists.tsx';
import { Loaded } from '../parts/loaded.tsx';

export function requestFor({ scope, name }: SuspensionScope): SuspensionRequest {
  return { all: { all: true as const }, cluster: { cluster: name }, application: { app: name } }[scope];
}

export const roleFor = ({ scope }: SuspensionScope) => (scope === 'application' ? 'editor' : 'admin');

export function useIsSuspended({ scope, name }: SuspensionScope): boolean {
  return useFleet().data?.suspensions.some((one) => one.scope === scope && one.name === name) ?? false;
}

function Losses({ undone, removed, unreachable, stillSuspended }: ResumeResult) {
  const places = removed.map((place) => `${describeRef(place)} on ${place.cluster}`);
  return (
    <>
      <p>
        {undone.length > 0
          ? 'This undoes these hand edits, shown with a plus:'
          : 'The agents have seen no hand edit that this would undo.'}
      </p>
      <List items={undone} first={5}>
        {(place, at) => (
          <li key={at} className="stack">
            <strong>
              {describeRef(place)} on {place.cluster}
            </strong>
            <DriftDiff drift={place.drift} />
          </li>
        )}
      </List>
      {removed.length > 0 && (
        <p>
          It removes {count(removed.length, 'object')}: {someOf(places, 10)}.
        </p>
      )}
      {unreachable.length > 0 && (
        <p>{someOf(unreachable, 10)} cannot be reached. Any hand edits there are undone once it is back.</p>
      )}
      {stillSuspended.map(({ reason, objects }) => (
        <p key={reason}>
          {count(objects.length, 'copy', 'copies')} will stay suspended, because {reason}.
        </p>
      ))}
    </>
  );
}

function ResumePreview({ scope }: { scope: SuspensionScope }) {
  const hub = useHub();
  const preview = useQuery({
    queryKey: ['preview', requestFor(scope)],
    queryFn: () => hub.resume({ ...requestFor(scope), dryRun: true }),
  });
  return <Loaded query={preview}>{(result) => <Losses {...result} />}</Loaded>;
}

/** Suspends the scope or, if it is suspended, resumes it. */
export function SuspendAction({ scope, label = 'Suspend' }: { scope: SuspensionScope; label?: string }) {
  const [hub, what, isSuspended] = [useHub(), describeScope(scope), useIsSuspended(scope)];
  const request = requestFor(scope);
  const shared = { needs: roleFor(scope), subject: label === 'Suspend' || isSuspended ? what : undefined } as const;
  return isSuspended ? (
    <Action
      {...shared}
      label="Resume"
      question={`Resume ${what}?`}
      run={() => hub.resume(request).then(() => `Resumed ${what}.`)}
    >
      <ResumePreview scope={scope} />
    </Action>
  ) : (
    <Action
      {...shared}
      label={label}
      question={`Suspend ${what}?`}
      run={() => hub.suspend(request).then(() => `Suspended ${what}.`)}
    >
      <p>
        Nothing is written or removed there until it is resumed. Drift is not repaired, and failovers and rollouts wait.
        What runs keeps running.
      </p>
    </Action>
  );
}
