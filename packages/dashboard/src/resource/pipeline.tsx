import {
  count,
  keyOf,
  displayStateOf,
  type ObjectRef,
  type TemplateExplanation,
  type PolicyVerdict,
} from '@flotilla/core';
import type { ReactNode } from 'react';
import { ObjectLink } from '../components/lists.tsx';
import { Bar, describeTally, tallyOf } from '../components/marks.tsx';
import { RolloutBadges } from '../rollouts/phase-badge.tsx';
import { Link } from '../routing/router.tsx';
import { urls } from '../routing/urls.ts';

function Step({ title, children }: { title: string; children: ReactNode }) {
  return (
    <li>
      <h2>{title}</h2>
      {children}
    </li>
  );
}

function Policies({
  policies,
  none,
  urlOf,
}: {
  policies: ObjectRef[];
  none: string;
  urlOf?: (policy: ObjectRef) => string;
}) {
  const distinct = new Map(policies.map((policy) => [keyOf(policy), policy]));
  if (distinct.size === 0) return <p className="quiet">{none}</p>;
  return [...distinct].map(([key, policy]) => (
    <p key={key}>
      {urlOf ? <Link href={urlOf(policy)}>{policy.name}</Link> : <ObjectLink object={policy}>{policy.name}</ObjectLink>}{' '}
      <span className="quiet small">{policy.kind}</span>
    </p>
  ));
}

/** A template's way to its clusters, at a glance. The sections below it tell each step in full. */
export function Way({ explanation }: { explanation: TemplateExplanation }) {
  const { kind, applications, policies, overrides, rollout, targets, clusters, namedBy } = explanation;
  const that = (...outcomes: PolicyVerdict['outcome'][]) =>
    policies.filter(({ outcome }) => outcomes.includes(outcome)).map(({ policy }) => policy);
  const tally = tallyOf(targets.map((target) => displayStateOf(target).state));
  const isBrought = namedBy.some(({ brings }) => brings);
  return (
    <ol className="way" aria-label="Its way to the clusters">
      <Step title="Template">
        <p>{kind}</p>
        {applications.length === 0 && <p className="quiet">In no application</p>}
        {applications.map((app) => (
          <p key={app}>
            <Link href={urls.fleet({ app })}>{app}</Link> <span className="quiet small">application</span>
          </p>
        ))}
      </Step>
      <Step title="Policy">
        <Policies
          policies={that('Claims', 'Shares', 'Governs')}
          none={isBrought ? 'A workload brings it' : 'None selects it'}
        />
      </Step>
      <Step title="Overrides">
        <Policies policies={overrides.map(({ policy }) => policy)} none="None" />
      </Step>
      <Step title="Rollout">
        <Policies policies={that('Stages')} none="All clusters at once" urlOf={urls.rollouts} />
        {rollout && <RolloutBadges rollout={rollout} />}
      </Step>
      <Step title="Clusters">
        <p>
          Placed on {clusters.filter(({ chosen }) => chosen).length} of {count(clusters.length, 'cluster')}
        </p>
        {targets.length > 0 && <Bar tally={tally} />}
        <p className="quiet">{describeTally(tally)}</p>
      </Step>
    </ol>
  );
}
