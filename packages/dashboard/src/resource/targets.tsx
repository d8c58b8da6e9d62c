import { compareStandings, count, standingOf, stringifyJson, type TemplateExplanation } from '@flotilla/core';
import { DriftDiff } from '../parts/diff.tsx';
import { alike, ClusterNames, List } from '../parts/lists.tsx';
import { StandingBadge } from '../parts/marks.tsx';
import { Prose, Section } from '../parts/text.tsx';
import { asSentence } from '../parts/wording.ts';
import { urls } from '../shell/urls.ts';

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

/**
 * Where it stands on each cluster, worst first. Clusters of which the same is true share a row.
 * @param total The replicas on all clusters, of which the explanation may cover only one.
 */
export function Targets({ explanation, total }: { explanation: TemplateExplanation; total: number }) {
  const { targets, clusters } = explanation;
  const why = new Map(clusters.map(({ cluster, reasons }) => [cluster, reasons.join('; ')]));
  const overrides = overriddenReplicas(explanation);
  const facts = targets
    .map((target) => ({
      ...target,
      ...standingOf(target),
      why: why.get(target.cluster) ?? '',
      overridden: overrides.get(target.cluster),
    }))
    .sort((a, b) => compareStandings(a.standing, b.standing));
  const groups = alike(facts, (one) =>
    stringifyJson([
      one.standing,
      one.reason,
      one.why,
      one.replicas,
      one.overridden,
      one.leaving,
      one.drift,
      one.suspended,
    ]),
  );
  if (targets.length === 0) return null;
  return (
    <Section title="On its clusters">
      <List items={groups}>
        {({
          id,
          first: { standing, health, reason, why: placed, replicas, overridden, leaving, drift, suspended, blocked },
          all,
        }) => (
          <li key={id} className="target">
            <StandingBadge standing={standing} health={health} />
            <div className="stack">
              <ClusterNames
                names={all.map(({ cluster }) => cluster)}
                urlOf={(name) => urls.resource(explanation, name)}
              />
              {replicas !== undefined && (
                <p className="share">
                  <progress aria-hidden value={replicas} max={total || 1} />
                  {replicas} of {count(total, 'replica')}
                  {all.length > 1 && ' each'}
                </p>
              )}
              {overridden && <p>Overridden to {overridden}</p>}
            </div>
            <div className="stack">
              <p>
                <Prose text={reason} />
              </p>
              {suspended && !blocked && standing !== 'Held' && <p>It is suspended, so nothing is written</p>}
              {leaving && (
                <p>
                  It is leaving, because <Prose text={leaving} />
                </p>
              )}
              {drift && (
                <>
                  <DriftDiff drift={drift} />
                  <p className="quiet small">− what the hub wants · + what the cluster has</p>
                </>
              )}
              <p className="quiet">
                <Prose text={asSentence(placed)} />
              </p>
            </div>
          </li>
        )}
      </List>
    </Section>
  );
}
