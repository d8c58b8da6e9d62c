import type { ExplainedRule, RuleEffect } from '@flotilla/core';
import { Diff } from '../components/diff.tsx';
import { ClusterNames, ObjectLink, useShowMore, ListSection } from '../components/lists.tsx';
import { Badge } from '../components/marks.tsx';

const outcomes: RuleEffect['outcome'][] = ['Failed', 'Applied', 'Skipped'];

function Effect({ effect }: { effect: RuleEffect }) {
  const where = (
    <>
      <ClusterNames names={effect.clusters} />
      {effect.waiting && 'once the rollout gets there '}
    </>
  );
  if (effect.outcome === 'Applied') {
    return (
      <>
        <p>
          On {where}
          {effect.changes.length === 0 && 'it changes nothing'}
        </p>
        <Diff changes={effect.changes} />
      </>
    );
  }
  return (
    <p>
      {effect.outcome === 'Failed' ? <Badge tone="Failing">Fails</Badge> : 'Not'} on {where}
      <span className="muted">({effect.reason})</span>
    </p>
  );
}

function Rule({ rule: { policy, rule, effects } }: { rule: ExplainedRule }) {
  const worstFirst = effects.toSorted((a, b) => outcomes.indexOf(a.outcome) - outcomes.indexOf(b.outcome));
  const { shown, more } = useShowMore(worstFirst, 4);
  return (
    <li className="stack">
      <p>
        <ObjectLink object={policy} /> <code className="muted">{rule}</code>
      </p>
      {effects.length === 0 && <p className="muted">It has no effect, since nothing is sent</p>}
      {shown.map((effect) => (
        <Effect key={effect.clusters[0]} effect={effect} />
      ))}
      {more}
    </li>
  );
}

export function Overrides({ rules }: { rules: ExplainedRule[] }) {
  return (
    <ListSection title="Overrides, in order" items={rules}>
      {(rule, at) => <Rule key={at} rule={rule} />}
    </ListSection>
  );
}
