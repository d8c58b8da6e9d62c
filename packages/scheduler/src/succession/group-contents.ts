import { grouped, type WaitReason, type ObjectKey } from '@flotilla/core';
import { workKey, type Binding, type Reader, type StoredObject, type Work } from '@flotilla/store';
import { wantedClusters } from '../binding/claimed.ts';
import { groupsOf, policiesOf } from '../works/groups.ts';

/** Holds that keep content from a cluster. A rollout's does not count, since it holds the removals along with it. */
const writeWaitKinds: WaitReason['kind'][] = ['OverrideFailed', 'Prerequisite', 'Suspended'];

function isWantedOn(binding: Binding | undefined, cluster: string): boolean {
  return binding !== undefined && wantedClusters(binding).includes(cluster);
}

/** What one group has on one cluster. */
interface Contents {
  /** The copies that are to be removed. */
  leaving: Work[];
  /** The others. */
  staying: Work[];
  /** The templates whose content is held. */
  waiting: ObjectKey[];
}

/** The groups' parts, each read once. */
export class GroupContents {
  readonly #byCluster = new Map<string, Map<string, Contents>>();
  readonly #byKind = new Map<string, Map<string, { object: StoredObject }[]>>();
  readonly #waitingBindings: Binding[];

  /** @param proposed The keys of the Works whose removals are being judged. */
  constructor(
    private readonly reader: Reader,
    private readonly proposed: ReadonlySet<string>,
  ) {
    this.#waitingBindings = reader.all('bindings').filter(({ waitReasons }) => waitReasons);
  }

  of(group: string, cluster: string): Contents {
    const byGroup = this.#byCluster.get(cluster) ?? this.#read(cluster);
    this.#byCluster.set(cluster, byGroup);
    return byGroup.get(group) ?? { leaving: [], staying: [], waiting: [] };
  }

  /** A group's templates of one kind, wherever they go. */
  templatesOf(group: string, kind: string): StoredObject[] {
    const byGroup = this.#byKind.get(kind) ?? this.#readKind(kind);
    this.#byKind.set(kind, byGroup);
    return byGroup.get(group)?.map(({ object }) => object) ?? [];
  }

  #readKind(kind: string) {
    const members = this.reader
      .find('objects', 'kind', kind)
      .flatMap((object) => groupsOf(this.reader, { template: object.key }).map((group) => ({ group, object })));
    return grouped(members, ({ group }) => group);
  }

  #read(cluster: string): Map<string, Contents> {
    const { reader } = this;
    const byGroup = new Map<string, Contents>();
    const contentsOf = (groups: string[]) =>
      groups.map((group) => {
        const contents = byGroup.get(group) ?? { leaving: [], staying: [], waiting: [] };
        byGroup.set(group, contents);
        return contents;
      });
    for (const work of reader.find('works', 'cluster', cluster)) {
      const isLeaving = work.brake ?? work.removalOrder ?? this.proposed.has(workKey(cluster, work.template));
      if (work.tombstone) {
        // Its new copy is held until the earlier one has gone.
        if (reader.get('objects', work.template) && isWantedOn(reader.get('bindings', work.template), cluster))
          for (const contents of contentsOf(groupsOf(reader, work))) contents.waiting.push(work.template);
      } else if (isLeaving) {
        for (const contents of contentsOf([...groupsOf(reader, work), ...policiesOf(reader, work)]))
          contents.leaving.push(work);
      } else if (work.options.strategy !== 'ReadOnly') {
        for (const contents of contentsOf(groupsOf(reader, work))) contents.staying.push(work);
      }
    }
    for (const binding of this.#waitingBindings) {
      const isHeld = binding.waitReasons?.some(
        (wait) => wait.cluster === cluster && writeWaitKinds.includes(wait.kind),
      );
      if (isHeld && isWantedOn(binding, cluster) && reader.get('objects', binding.template))
        for (const contents of contentsOf(groupsOf(reader, binding))) contents.waiting.push(binding.template);
    }
    return byGroup;
  }
}
