import { describeRef, keyOf, someOf } from '@flotilla/core';
import type {
  ClusterReasons,
  ExplainedDependency,
  NearMiss,
  ObjectRef,
  PlacementStep,
  PolicyVerdict,
  TemplateExplanation,
} from '@flotilla/core';
import { groupAlike, ClusterNames, List, ObjectLink, useShowMore, ListSection } from '../components/lists.tsx';
import { Command, Section, MessageLine } from '../components/text.tsx';
import { asSentence } from '../components/wording.ts';

/** The clusters that were chosen, or those that were not, grouped by their reasons. */
export function ClusterReasonList(props: { title: string; clusters: ClusterReasons[]; chosen: boolean }) {
  const clusters = props.clusters.filter(({ chosen }) => chosen === props.chosen);
  return (
    <ListSection title={props.title} items={groupAlike(clusters, ({ reasons }) => reasons.join('; '))} first={8}>
      {({ id, all }) => (
        <li key={id} className="stack">
          <ClusterNames names={all.map(({ cluster }) => cluster)} />
          <MessageLine className="muted" text={asSentence(id)} />
        </li>
      )}
    </ListSection>
  );
}

export function NearestMiss({ miss: { selector, differences }, other }: { miss: NearMiss; other: ObjectRef }) {
  return (
    <div className="stack">
      <p>
        The nearest miss is <ObjectLink object={other} />, at <code>{selector}</code>:
      </p>
      {differences.map((difference) => (
        <p key={difference} className="muted">
          {difference}
        </p>
      ))}
    </div>
  );
}

export function Verdicts({ verdicts }: { verdicts: (PolicyVerdict & { object: ObjectRef; variant?: string })[] }) {
  return (
    <List items={verdicts}>
      {({ object, variant, outcome, reason, winner }) => (
        <li key={`${keyOf(object)} ${variant}`} className="stack">
          <p>
            <span className="tag">{outcome}</span> <ObjectLink object={object} />
            {variant && ` for ${variant}`}
          </p>
          <MessageLine className="muted" text={winner ? `To ${describeRef(winner)}: ${reason}` : asSentence(reason)} />
        </li>
      )}
    </List>
  );
}

function Unclaimed({ explanation: { nearestMiss, namedBy } }: { explanation: TemplateExplanation }) {
  const workloads = namedBy.filter(({ brings }) => brings).map(describeRef);
  if (workloads.length > 0) return <p className="lead">It goes along with {someOf(workloads)}, by propagateDeps.</p>;
  return (
    <div className="lead stack">
      <p>No policy selects it. Add one, or apply it as an application:</p>
      <Command>flotilla apply -f PATH --app NAME --to SELECTOR</Command>
      {nearestMiss && <NearestMiss miss={nearestMiss} other={nearestMiss.policy} />}
    </div>
  );
}

export function Policies({ explanation }: { explanation: TemplateExplanation }) {
  const { policies, placement } = explanation;
  const isUnclaimed = placement !== 'Deleted' && !policies.some(({ outcome }) => outcome === 'Claims');
  if (policies.length === 0 && !isUnclaimed) return null;
  return (
    <Section title="Policies">
      {isUnclaimed && <Unclaimed explanation={explanation} />}
      <Verdicts verdicts={policies.map((verdict) => ({ ...verdict, object: verdict.policy }))} />
    </Section>
  );
}

export function Variants({ variants = [] }: Pick<TemplateExplanation, 'variants'>) {
  return (
    <ListSection title="Variants" items={variants}>
      {({ name, clusters }) => (
        <li key={name} className="stack">
          <strong>{name}</strong>
          {clusters.length > 0 ? <ClusterNames names={clusters} /> : <p className="muted">No cluster wants it</p>}
        </li>
      )}
    </ListSection>
  );
}

function DecisionStep({ step: { text, figures } }: { step: PlacementStep }) {
  const { shown, more } = useShowMore(figures, 6);
  return (
    <li className="stack">
      <p>{text}</p>
      {shown.map((figure) => (
        <p key={figure.cluster} className="muted">
          <strong>{figure.cluster}</strong> {figure.text}
        </p>
      ))}
      {more}
    </li>
  );
}

export function Decisions({ placements }: Pick<TemplateExplanation, 'placements'>) {
  return placements.map(({ policy, variant, steps }) => (
    <ListSection
      key={`${keyOf(policy)} ${variant}`}
      title={`How ${describeRef(policy)} decides${variant ? ` for ${variant}` : ''}`}
      items={steps}
    >
      {(step, at) => <DecisionStep key={at} step={step} />}
    </ListSection>
  ));
}

function Dependency({ dependency }: { dependency: ExplainedDependency }) {
  const { onHub, brought, notSentTo } = dependency;
  const sent = brought ? 'Goes along, by propagateDeps' : 'Is on the hub';
  const note = notSentTo.length > 0 ? `Not sent to ${someOf(notSentTo)}: no policy places it there` : sent;
  return (
    <li className="stack">
      {onHub ? <ObjectLink object={dependency} /> : describeRef(dependency)}
      <p className="muted">{onHub ? note : 'The hub does not have it, so each cluster needs its own'}</p>
    </li>
  );
}

export function Dependencies({ dependencies }: Pick<TemplateExplanation, 'dependencies'>) {
  return (
    <ListSection title="Dependencies" items={dependencies.toSorted((a, b) => b.notSentTo.length - a.notSentTo.length)}>
      {(one) => <Dependency key={keyOf(one)} dependency={one} />}
    </ListSection>
  );
}
