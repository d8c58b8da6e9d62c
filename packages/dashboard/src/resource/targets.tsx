import { compareDisplayStates, count, displayStateOf, stringifyJson, type TemplateExplanation } from '@flotilla/core';
import { DriftDiff } from '../components/diff.tsx';
import { groupAlike, ClusterNames, List } from '../components/lists.tsx';
import { StateBadge } from '../components/marks.tsx';
import { Message, Section, MessageLine } from '../components/text.tsx';
import { asSentence } from '../components/wording.ts';
import { urls } from '../routing.tsx';

/** By cluster, the replicas after the last override that changes them. */
function overriddenReplicas({ overrides }: TemplateExplanation) {
  const effects = overrides.flatMap((rule) => rule.effects).filter(({ replicas }) => replicas !== undefined);
  return new Map(
    effects.flatMap(({ clusters, replicas = 0, waiting }) =>
      clusters.map((cluster) => {
        const text = count(replicas, 'replica');
        return [cluster, waiting ? `${text} once the rollout gets there` : text] as const;
      }),
    ),
  );
}

/** What to show for each cluster, worst first. */
function factsOf(explanation: TemplateExplanation) {
  const { targets, clusters, judgedBy = [] } = explanation;
  const placements = new Map(clusters.map(({ cluster, reasons }) => [cluster, reasons.join('; ')]));
  const rules = new Map(judgedBy.map(({ cluster, rule }) => [cluster, rule]));
  const overrides = overriddenReplicas(explanation);
  const all = targets.map((target) => {
    const { cluster, replicas, leaving, drift, warnings, suspended, blocked } = target;
    const verdict = displayStateOf(target);
    const facts = {
      ...verdict,
      replicas,
      leaving,
      drift,
      warnings,
      overridden: overrides.get(cluster),
      // A held copy's reason already mentions this. A blocked copy is only marked suspended until its kind is known.
      isAlsoSuspended: suspended && !blocked && verdict.state !== 'Held',
      placement: placements.get(cluster) ?? '',
      rule: rules.get(cluster),
    };
    return { cluster, facts };
  });
  return all.sort((a, b) => compareDisplayStates(a.facts.state, b.facts.state));
}

type Facts = ReturnType<typeof factsOf>[number]['facts'];

function Reasons({ reason, isAlsoSuspended, leaving, drift, warnings, placement, rule }: Facts) {
  return (
    <div className="stack">
      <MessageLine text={reason} />
      {isAlsoSuspended && <p>It is suspended, so nothing is written</p>}
      {leaving && (
        <p>
          It is leaving, because <Message text={leaving} />
        </p>
      )}
      {warnings?.map((warning) => (
        <p key={warning}>The cluster warned: {warning}</p>
      ))}
      {drift && (
        <>
          <DriftDiff drift={drift} />
          <p className="muted small">− what the hub wants · + what the cluster has</p>
        </>
      )}
      <MessageLine className="muted" text={asSentence(placement)} />
      {rule && <p className="muted">Its health is judged by {rule}</p>}
    </div>
  );
}

/**
 * The template's state on each cluster, worst first. Clusters with identical details share a row.
 * @param total The replicas on all clusters, although the explanation may cover only one cluster.
 */
export function Targets({ explanation, total }: { explanation: TemplateExplanation; total: number }) {
  const groups = groupAlike(factsOf(explanation), ({ facts }) => stringifyJson(facts));
  if (groups.length === 0) return null;
  return (
    <Section title="On its clusters">
      <List items={groups}>
        {({ id, first: { facts }, all }) => (
          <li key={id} className="target">
            <StateBadge state={facts.state} resting={facts.resting} />
            <div className="stack">
              <ClusterNames
                names={all.map(({ cluster }) => cluster)}
                urlOf={(name) => urls.resource(explanation, name)}
              />
              {facts.replicas !== undefined && (
                <p className="share">
                  <progress aria-hidden value={facts.replicas} max={total || 1} />
                  {facts.replicas} of {count(total, 'replica')}
                  {all.length > 1 && ' each'}
                </p>
              )}
              {facts.overridden && <p>Overridden to {facts.overridden}</p>}
            </div>
            <Reasons {...facts} />
          </li>
        )}
      </List>
    </Section>
  );
}
