import { count, describeRef, describeScope, someOf } from '@flotilla/core';
import type { ResumeResult, SuspensionScope } from '@flotilla/core';
import type { DialogContent } from '../components/dialog.tsx';
import { DriftDiff } from '../components/diff.tsx';
import { List } from '../components/lists.tsx';
import { Removals } from '../components/removals.tsx';

function Losses({ undone, removed, unreachable, stillSuspended }: ResumeResult) {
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

/** @param resume Lifts the suspension, unless the effect differs from the preview with this digest. */
export function resumeDialog(
  scope: SuspensionScope,
  preview: ResumeResult,
  resume: (shown: string) => Promise<unknown>,
): DialogContent {
  const what = describeScope(scope);
  if (preview.lifted.length === 0) return { title: 'Nothing to resume', body: <p>Someone has resumed {what}.</p> };
  return {
    title: `Resume ${what}?`,
    body: <Losses {...preview} />,
    confirm: () => resume(preview.digest).then(() => `Resumed ${what}.`),
  };
}
