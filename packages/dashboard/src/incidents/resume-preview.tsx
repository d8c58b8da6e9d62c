import { count, describeRef, someOf } from '@flotilla/core';
import type { ResumeResult } from '@flotilla/core';
import { DriftDiff } from '../components/diff.tsx';
import { List } from '../components/lists.tsx';
import { Removals } from '../components/removals.tsx';

/** What lifting a suspension would remove or undo. */
export function ResumePreview({ undone, removed, unreachable, stillSuspended }: ResumeResult) {
  return (
    <>
      {removed.length > 0 && <p>This carries out {count(removed.length, 'removal')} that the suspension kept back:</p>}
      <Removals removals={removed} />
      <p>
        {undone.length > 0
          ? `This undoes these hand edits of ${count(undone.length, 'copy', 'copies')}, shown with a plus:`
          : 'The agents have seen no hand edit that this would undo.'}
      </p>
      <List items={undone}>
        {(copy, at) => (
          <li key={at} className="stack">
            <strong>
              {describeRef(copy)} on {copy.cluster}
            </strong>
            <DriftDiff drift={copy.drift} />
          </li>
        )}
      </List>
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
