import { grouped, type ObjectKey, type WaitReason } from '@flotilla/core';
import { workKey, type Binding, type Reader, type StoredObject, type Work } from '@flotilla/store';
import { wantedClusters } from '../binding/claimed.ts';
import { cached } from '../cached.ts';
import { groupsOf, policiesOf, type CopyRef } from '../works/groups.ts';
import { awaitsRemoval } from './conflicts.ts';

/** Holds that keep content from a cluster. A rollout's does not count, since it holds the removals along with it. */
const writeWaitKinds: WaitReason['kind'][] = ['OverrideFailed', 'Prerequisite', 'Suspended'];

/** What one group has on one cluster. */
interface Contents {
  /** The copies that are to be removed. */
  leaving: Work[];
  /** The others. */
  staying: Work[];
  /** The templates whose content is held. */
  waiting: ObjectKey[];
}

const empty = (): Contents => ({ leaving: [], staying: [], waiting: [] });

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
    return cached(this.#byCluster, cluster, () => this.#read(cluster)).get(group) ?? empty();
  }

  /** A group's templates of one kind, wherever they go. */
  templatesOf(group: string, kind: string): StoredObject[] {
    const byGroup = cached(this.#byKind, kind, () => this.#readKind(kind));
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
    const contentsOf = (copy: CopyRef, more: string[] = []) =>
      [...groupsOf(reader, copy), ...more].map((group) => cached(byGroup, group, empty));
    const addWaiting = (copy: CopyRef) => {
      const binding = reader.get('objects', copy.template) && reader.get('bindings', copy.template);
      if (binding && wantedClusters(binding).includes(cluster))
        for (const { waiting } of contentsOf(copy)) waiting.push(copy.template);
    };
    for (const work of reader.find('works', 'cluster', cluster)) {
      // A new copy waits until the earlier copy is gone.
      if (work.tombstone) addWaiting(work);
      else if (awaitsRemoval(work) || this.proposed.has(workKey(cluster, work.template)))
        for (const { leaving } of contentsOf(work, policiesOf(reader, work))) leaving.push(work);
      else if (work.options.strategy !== 'ReadOnly') for (const { staying } of contentsOf(work)) staying.push(work);
    }
    const blocksWrite = (wait: WaitReason & { cluster: string }) =>
      wait.cluster === cluster && writeWaitKinds.includes(wait.kind);
    for (const binding of this.#waitingBindings) if (binding.waitReasons?.some(blocksWrite)) addWaiting(binding);
    return byGroup;
  }
}
