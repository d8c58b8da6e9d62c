import type { ExplainedRule, RuleEffect } from '@flotilla/core';
import { Diff } from '../components/diff.tsx';
import { ClusterNames, List, ObjectLink, useShowMore } from '../components/lists.tsx';
import { Badge } from '../components/marks.tsx';
import { Section } from '../components/text.tsx';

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
  const { shown, more } = useShowMore(
    effects.toSorted((a, b) => outcomes.indexOf(a.outcome) - outcomes.indexOf(b.outcome)),
    4,
  );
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
  if (rules.length === 0) return null;
  return (
    <Section title="Overrides, in order">
      <List items={rules}>{(rule, at) => <Rule key={at} rule={rule} />}</List>
    </Section>
  );
}
