import { clusterKey, isCluster, kindKey, progressing, refOf, type JsonObject, type ObjectKey } from '@flotilla/core';
import { wantedClusters } from '@flotilla/scheduler';
import type { Change, Reader, Stored } from '@flotilla/store';
import { readiness, shownReadiness, shownVersion, worksAffectedBy } from '../status/readiness.ts';
import { templateStatus, type Target } from '../status/template-status.ts';
import { observationOf, workStatus } from '../status/work-state.ts';
import { withDefaults } from './defaults.ts';
import { renderCondition, serverFields, type View, type ViewSource } from './view.ts';

/** An object's status, and the version of the latest row that it rests on. */
interface Shown {
  status: JsonObject;
  version: number;
}

function ofCluster(reader: Reader, { body, createdAt }: Stored<'objects'>): Shown | undefined {
  const member = reader.get('members', body.metadata.name);
  if (!member) return undefined;
  const { ready, reason, message, since, kubernetesVersion, agent } = shownReadiness(reader, member.name);
  const conditions = [renderCondition({ type: 'Ready', status: ready, reason, message, since: since || createdAt })];
  return {
    status: {
      conditions,
      kubernetesVersion,
      apiEndpoint: member.access.server,
      agent,
      workers: member.workers,
      qps: member.qps,
    },
    version: Math.max(member.version, reader.get('memberStatuses', member.name)?.version ?? 0),
  };
}

function ofTemplate(reader: Reader, template: Stored<'objects'>): Shown | undefined {
  const binding = reader.get('bindings', template.key);
  if (binding?.templateUid !== template.uid) return undefined;
  const works = new Map(reader.find('works', 'template', template.key).map((work) => [work.cluster, work]));
  const isReleased = binding.templateGeneration === template.generation;
  const targets = wantedClusters(binding).map((cluster): Target => {
    const work = works.get(cluster);
    const state = readiness(reader, cluster);
    const health = work && isReleased ? workStatus(work, state).health : undefined;
    return {
      cluster,
      health: health ?? progressing('The latest change has not been sent there'),
      observed: health && work && observationOf(work, state),
    };
  });
  const status = templateStatus(template.body, template.generation, targets, binding.createdAt);
  return (
    status && {
      status,
      version: [...works.values()].reduce(
        (latest, work) => Math.max(latest, shownVersion(reader, work)),
        binding.version,
      ),
    }
  );
}

export function objectView(reader: Reader, object: Stored<'objects'>): View & { hasStatus: boolean } {
  const { body } = object;
  const { namespace, name, ...kind } = refOf(body);
  const shown = (isCluster(body) ? ofCluster : ofTemplate)(reader, object);
  const version = Math.max(object.version, shown?.version ?? 0);
  const render = () => ({
    ...withDefaults(body),
    metadata: { ...body.metadata, ...serverFields({ ...object, version }) },
    ...(shown && { status: shown.status }),
  });
  return { kind, namespace, name, version, render, hasStatus: shown !== undefined };
}

/** The objects whose status this change may alter. */
function statusesAffectedBy(reader: Reader, change: Change): ObjectKey[] {
  if (change.table === 'bindings') return [change.key];
  if (change.table === 'works') return change.after ? [change.after.template] : [];
  if (change.table !== 'members' && change.table !== 'memberStatuses') return [];
  return [clusterKey(change.key), ...worksAffectedBy(reader, change).map(({ template }) => template)];
}

/** Templates, policies and Clusters. */
export const objectViews: ViewSource = {
  list: (reader, kind) => reader.find('objects', 'kind', kindKey(kind)).map((object) => objectView(reader, object)),

  changes(reader, commit) {
    const touched = new Map<string, { version: number; before?: Stored<'objects'>; after?: Stored<'objects'> }>();
    for (const change of commit) {
      if (change.table === 'objects') touched.set(change.key, change);
      for (const key of statusesAffectedBy(reader, change)) {
        const object = reader.get('objects', key);
        if (object)
          touched.set(key, { ...(touched.get(key) ?? { before: object, after: object }), version: change.version });
      }
    }
    return [...touched.values()].flatMap(({ version, before, after }) => {
      const view = after && objectView(reader, after);
      if (before !== after) return { version, before: before && objectView(reader, before), after: view };
      return view?.hasStatus ? { version, before: view, after: view } : [];
    });
  },
};
