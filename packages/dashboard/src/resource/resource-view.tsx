import { count, describeRef, keyOf } from '@flotilla/core';
import type { ObjectRef, PolicyExplanation, TemplateExplanation } from '@flotilla/core';
import { useHub, useLive } from '../hub/live.ts';
import { Action } from '../parts/action.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Empty, Heading, Notice, Section } from '../parts/text.tsx';
import { Link, useAddress } from '../shell/router.tsx';
import { objectIn, urls } from '../shell/urls.ts';
import { Events } from './events.tsx';
import { Overrides } from './overrides.tsx';
import { ClusterReasonList, Decisions, Dependencies, Miss, Policies, Verdicts } from './reasons.tsx';
import { Targets } from './targets.tsx';
import { Way } from './way.tsx';

interface Subject {
  object: ObjectRef;
  cluster?: string;
}

function Template({ explanation, object, cluster }: Subject & { explanation: TemplateExplanation }) {
  const { placement, message, clusters } = explanation;
  return (
    <>
      {placement === 'Deleted' && (
        <Notice tone="Held">It is deleted from the hub, but not gone from every cluster.</Notice>
      )}
      {message && <Notice tone={placement === 'NoCluster' ? 'Failing' : 'Held'}>{message}</Notice>}
      <Way explanation={explanation} />
      <Targets explanation={explanation} />
      <div className="columns">
        <div className="view">
          <Policies explanation={explanation} />
          <Decisions placements={explanation.placements} />
          <ClusterReasonList
            title="Not placed on"
            clusters={placement === 'Deleted' ? [] : clusters.filter(({ chosen }) => !chosen)}
          />
          <Dependencies dependencies={explanation.dependencies} />
        </div>
        <div className="view">
          <Overrides rules={explanation.overrides} />
          <Events object={object} cluster={cluster} />
        </div>
      </div>
    </>
  );
}

function Policy({ explanation: { kind, templates, nearestMiss, clusters } }: { explanation: PolicyExplanation }) {
  const verb = kind.endsWith('OverridePolicy') ? 'target' : 'fit';
  return (
    <div className="columns">
      <Section title={`It selects ${templates.length > 0 ? count(templates.length, 'object') : 'nothing'}`}>
        {nearestMiss && (
          <div className="lead">
            <Miss miss={nearestMiss} other={nearestMiss.template} />
          </div>
        )}
        <Verdicts verdicts={templates.map((verdict) => ({ ...verdict, object: verdict.template }))} />
      </Section>
      <div className="view">
        <ClusterReasonList title={`Clusters that it ${verb}s`} clusters={clusters.filter(({ chosen }) => chosen)} />
        <ClusterReasonList
          title={`Clusters that it does not ${verb}`}
          clusters={clusters.filter(({ chosen }) => !chosen)}
        />
      </div>
    </div>
  );
}

function Retry({ object, cluster }: Subject) {
  const hub = useHub();
  const retry = async () => {
    const { works } = await hub.retry({ objects: [object], cluster });
    return `Trying again on ${count(works.length, 'cluster')}.`;
  };
  return <Action label="Retry now" needs="editor" run={retry} />;
}

function Resource(subject: Subject) {
  const { object, cluster } = subject;
  const query = useLive(['explain', subject], (hub) => hub.explain(subject), 2000);
  const isStuck =
    query.data?.subject === 'template' &&
    query.data.targets.some(({ state }) => state === 'Failed' || state === 'Retrying');
  return (
    <>
      <Heading title={describeRef(object)} actions={isStuck && <Retry {...subject} />}>
        {cluster && (
          <>
            Only what concerns {cluster}. <Link href={urls.resource(object)}>Show all clusters</Link>
          </>
        )}
      </Heading>
      <Loaded query={query}>
        {(explanation) =>
          explanation.subject === 'policy' ? (
            <Policy explanation={explanation} />
          ) : (
            <Template explanation={explanation} {...subject} />
          )
        }
      </Loaded>
    </>
  );
}

export function ResourceView() {
  const { query } = useAddress();
  const object = objectIn(query);
  if (object.kind && object.name)
    return <Resource key={keyOf(object) + query.cluster} object={object} cluster={query.cluster} />;
  return (
    <>
      <Heading title="Resource" />
      <Empty title="This address names no resource" command="flotilla explain KIND/NAME">
        Choose one from <Link href={urls.fleet()}>the fleet</Link>, or ask in a terminal.
      </Empty>
    </>
  );
}
