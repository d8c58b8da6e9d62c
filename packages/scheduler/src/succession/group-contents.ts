import { grouped, type WaitReason, type ObjectKey } from '@flotilla/core';
import { workKey, type Binding, type Reader, type StoredObject, type Work } from '@flotilla/store';
import { wantedClusters } from '../binding/claimed.ts';
import { groupsOf, policiesOf } from '../works/groups.ts';

/** Holds that keep content from a cluster. A rollout's does not count, since it holds the removals along with it. */
const writeHolds: WaitReason['kind'][] = ['OverrideFailed', 'Prerequisite', 'Suspended'];

function isWantedOn(binding: Binding | undefined, cluster: string): boolean {
  return binding !== undefined && wantedClusters(binding).includes(cluster);
}

/** What one group has on one cluster. */
interface Part {
  /** The copies that are to be removed. */
  leaving: Work[];
  /** The others. */
  staying: Work[];
  /** The templates whose content is held. */
  held: ObjectKey[];
}

/** The groups' parts, each read once. */
export class Parts {
  readonly #byCluster = new Map<string, Map<string, Part>>();
  readonly #byKind = new Map<string, Map<string, { object: StoredObject }[]>>();
  readonly #withHolds: Binding[];

  /** @param proposed The keys of the Works whose removals are being judged. */
  constructor(
    private readonly reader: Reader,
    private readonly proposed: ReadonlySet<string>,
  ) {
    this.#withHolds = reader.all('bindings').filter(({ waitReasons: holds }) => holds);
  }

  of(group: string, cluster: string): Part {
    const parts = this.#byCluster.get(cluster) ?? this.#read(cluster);
    this.#byCluster.set(cluster, parts);
    return parts.get(group) ?? { leaving: [], staying: [], held: [] };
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

  #read(cluster: string): Map<string, Part> {
    const { reader } = this;
    const parts = new Map<string, Part>();
    const partsOf = (groups: string[]) =>
      groups.map((group) => {
        const part = parts.get(group) ?? { leaving: [], staying: [], held: [] };
        parts.set(group, part);
        return part;
      });
    for (const work of reader.find('works', 'cluster', cluster)) {
      const isLeaving = work.brake ?? work.removalOrder ?? this.proposed.has(workKey(cluster, work.template));
      if (work.tombstone) {
        // Its new copy is held until the earlier one has gone.
        if (reader.get('objects', work.template) && isWantedOn(reader.get('bindings', work.template), cluster))
          for (const part of partsOf(groupsOf(reader, work))) part.held.push(work.template);
      } else if (isLeaving) {
        for (const part of partsOf([...groupsOf(reader, work), ...policiesOf(reader, work)])) part.leaving.push(work);
      } else if (work.options.strategy !== 'ReadOnly') {
        for (const part of partsOf(groupsOf(reader, work))) part.staying.push(work);
      }
    }
    for (const binding of this.#withHolds) {
      const isHeld = binding.waitReasons?.some((hold) => hold.cluster === cluster && writeHolds.includes(hold.kind));
      if (isHeld && isWantedOn(binding, cluster) && reader.get('objects', binding.template))
        for (const part of partsOf(groupsOf(reader, binding))) part.held.push(binding.template);
    }
    return parts;
  }
}
