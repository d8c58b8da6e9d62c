import type { Drift, FieldChange } from '@flotilla/core';
import { diffLines, lines, type Line } from '@flotilla/core/presenting';
import { useMemo } from 'react';
import { useShowMore } from './lists.tsx';

function Lines({ all }: { all: readonly Line[] }) {
  const { shown, more } = useShowMore(all, 40);
  if (all.length === 0) return null;
  return (
    <div className="diff">
      {shown.map(({ sign, text }, index) => (
        <div key={index} data-sign={sign}>
          <span className="sign">{sign}</span>
          <span>{text}</span>
        </div>
      ))}
      {more}
    </div>
  );
}

export function Diff({ changes }: { changes: readonly FieldChange[] }) {
  return <Lines all={useMemo(() => diffLines(changes), [changes])} />;
}

/** What the hub wants is on the lines with a minus, and what the cluster has on those with a plus. */
export function DriftDiff({ drift }: { drift: readonly Drift[] }) {
  const all = drift.flatMap(({ field, wanted, actual, changedBy }) => [
    ...(changedBy ? lines('#', `changed by ${changedBy}`) : []),
    ...(field === ''
      ? lines('-', 'the whole object, which was deleted on the cluster')
      : diffLines([{ field, before: wanted, after: actual }])),
  ]);
  return <Lines all={all} />;
}
