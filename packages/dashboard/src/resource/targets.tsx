import { compareStandings, standingOf, stringifyJson, type TemplateExplanation } from '@flotilla/core';
import { DriftDiff } from '../parts/diff.tsx';
import { alike, ClusterNames, List } from '../parts/lists.tsx';
import { Badge } from '../parts/marks.tsx';
import { capitalized, Section } from '../parts/text.tsx';
import { urls } from '../shell/urls.ts';

/** Where it stands on each cluster, worst first. Clusters of which the same is true share a row. */
export function Targets({ explanation }: { explanation: TemplateExplanation }) {
  const { targets, clusters } = explanation;
  const why = new Map(clusters.map(({ cluster, reasons }) => [cluster, reasons.join('; ')]));
  const total = targets.reduce((sum, { replicas = 0 }) => sum + replicas, 0);
  const facts = targets
    .map((target) => ({ ...target, ...standingOf(target), why: why.get(target.cluster) ?? '' }))
    .sort((a, b) => compareStandings(a.standing, b.standing));
  const groups = alike(facts, (one) =>
    stringifyJson([one.standing, one.reason, one.why, one.replicas, one.leaving, one.drift]),
  );
  if (targets.length === 0) return null;
  return (
    <Section title="On its clusters">
      <List items={groups}>
        {({ id, first: { standing, reason, why: placed, replicas, leaving, drift }, all }) => (
          <li key={id} className="target">
            <Badge tone={standing} />
            <div className="stack">
              <ClusterNames
                names={all.map(({ cluster }) => cluster)}
                urlOf={(name) => urls.resource(explanation, name)}
              />
              {replicas !== undefined && (
                <p className="share">
                  <progress aria-hidden value={replicas} max={total || 1} />
                  {replicas} of {total} replicas{all.length > 1 && ' each'}
                </p>
              )}
            </div>
            <div className="stack">
              <p>{reason}</p>
              {leaving && <p>It is leaving, because {leaving}</p>}
              {drift && (
                <>
                  <DriftDiff drift={drift} />
                  <p className="quiet small">− what the hub wants · + what the cluster has</p>
                </>
              )}
              <p className="quiet">{capitalized(placed)}</p>
            </div>
          </li>
        )}
      </List>
    </Section>
  );
}
