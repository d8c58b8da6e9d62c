import type { ObjectKey } from '@flotilla/core';
import { Packed, Packer } from './packing.ts';
import { partsOfWorkKey, tables, type IndexName, type Stored } from './tables.ts';

type Work = Stored<'works'>;

/** The indexes that the table's own nesting does not give. Most Works are in none of them. */
type SparseIndex = Exclude<IndexName<'works'>, 'template' | 'cluster'>;

const sparseIndexes = Object.keys(tables.works.indexes).filter(
  (name): name is SparseIndex => name !== 'template' && name !== 'cluster',
);

/** A template with fewer Works keeps them as they are, since packing them would cost time and save little. */
const packedFrom = 16;

/** The Works of one template. */
class Copies {
  /** By cluster. */
  readonly rows = new Map<string, Packed<Work> | Work>();
  /** How many entries the sparse indexes have for them. */
  indexed = 0;
  /** Its Works, ready to be read, while this is the template that was listed last. */
  built: Map<string, Work> | undefined;
  #packer: Packer<Work> | undefined;

  get(cluster: string): Work | undefined {
    const row = (this.built ?? this.rows).get(cluster);
    return row && unpacked(row);
  }

  set(cluster: string, work: Work, mayPack: boolean): void {
    if (mayPack && this.rows.size >= packedFrom) this.#packer ??= new Packer();
    this.rows.set(cluster, this.#packer?.pack(work, cluster) ?? work);
    this.built?.set(cluster, work);
  }

  delete(cluster: string): void {
    this.rows.delete(cluster);
    this.built?.delete(cluster);
  }

  all(): Work[] {
    const works: Work[] = [];
    (this.built ?? this.rows).forEach((row) => works.push(unpacked(row)));
    return works;
  }
}

function unpacked(row: Packed<Work> | Work): Work {
  return row instanceof Packed ? row.unpack() : row;
}

function* unpackedInTurn(lists: (Packed<Work> | Work)[][]): Generator<Work> {
  for (const rows of lists) for (const row of rows) yield unpacked(row);
}

/**
 * The Works, of which there may be millions. It keeps once what a template's Works share, and builds a Work when it is
 * read. So two reads of one Work may give two objects.
 */
export class WorksTable {
  readonly #templates = new Map<ObjectKey, Copies>();
  /** `name` is the one string that all the cluster's entries use. */
  readonly #clusters = new Map<string, { name: string; templates: Copies[] }>();
  /** By index and term: the clusters of each template. */
  readonly #indexes = new Map(sparseIndexes.map((name) => [name, new Map<string, Map<Copies, Set<string>>>()]));
  #listed: Copies | undefined;

  constructor(private plainWrites: number) {}

  get(key: string): Work | undefined {
    const [cluster, template] = partsOfWorkKey(key);
    return this.#templates.get(template)?.get(cluster);
  }

  find(index: IndexName<'works'>, term: string): Work[] {
    if (index === 'template') return this.#list(term);
    if (index === 'cluster')
      return this.#clusters.get(term)?.templates.flatMap((copies) => copies.get(term) ?? []) ?? [];
    const found = this.#indexes.get(index)?.get(term);
    if (!found) return [];
    return [...found].flatMap(([copies, clusters]) => [...clusters].flatMap((cluster) => copies.get(cluster) ?? []));
  }

  all(): Work[] {
    return [...this.#templates.values()].flatMap((copies) => copies.all());
  }

  each(): Iterable<Work> {
    return unpackedInTurn([...this.#templates.values()].map(({ rows }) => [...rows.values()]));
  }

  count(): number {
    return [...this.#templates.values()].reduce((sum, { rows }) => sum + rows.size, 0);
  }

  terms(index: IndexName<'works'>): string[] {
    const byTerm =
      index === 'template' ? this.#templates : index === 'cluster' ? this.#clusters : this.#indexes.get(index);
    return [...(byTerm?.keys() ?? [])];
  }

  set(key: string, work: Work | undefined): void {
    if (work) this.#put(work);
    else this.#delete(...partsOfWorkKey(key));
  }

  /** A decision or a status lists one template's Works several times, so the last list is kept. */
  #list(template: ObjectKey): Work[] {
    const copies = this.#templates.get(template);
    if (copies && !copies.built && copies.rows.size > packedFrom) {
      if (this.#listed) this.#listed.built = undefined;
      this.#listed = copies;
      const built = (copies.built = new Map<string, Work>());
      copies.rows.forEach((row, cluster) => built.set(cluster, unpacked(row)));
    }
    return copies?.all() ?? [];
  }

  #put(work: Work): void {
    let copies = this.#templates.get(work.template);
    if (!copies) this.#templates.set(work.template, (copies = new Copies()));
    let cluster = this.#clusters.get(work.cluster);
    if (!cluster) {
      cluster = { name: work.cluster, templates: [] };
      this.#clusters.set(cluster.name, cluster);
    }
    const { size } = copies.rows;
    this.#unindex(copies, cluster.name);
    copies.set(cluster.name, work, this.plainWrites-- <= 0);
    this.#index(copies, cluster.name, work);
    if (copies.rows.size > size) cluster.templates.push(copies);
  }

  #delete(cluster: string, template: ObjectKey): void {
    const copies = this.#templates.get(template);
    if (!copies?.rows.has(cluster)) return;
    this.#unindex(copies, cluster);
    copies.delete(cluster);
    if (copies.rows.size === 0) this.#templates.delete(template);
    const templates = this.#clusters.get(cluster)?.templates ?? [];
    templates.splice(templates.indexOf(copies), 1);
    if (templates.length === 0) this.#clusters.delete(cluster);
  }

  #index(copies: Copies, cluster: string, work: Work): void {
    for (const [name, index] of this.#indexes) {
      for (const term of tables.works.indexes[name](work)) {
        const found = index.get(term) ?? new Map<Copies, Set<string>>();
        const clusters = found.get(copies) ?? new Set();
        if (!clusters.has(cluster)) copies.indexed++;
        index.set(term, found.set(copies, clusters.add(cluster)));
      }
    }
  }

  #unindex(copies: Copies, cluster: string): void {
    const work = copies.indexed > 0 && copies.get(cluster);
    if (!work) return;
    for (const [name, index] of this.#indexes) {
      for (const term of tables.works.indexes[name](work)) {
        const found = index.get(term);
        if (found?.get(copies)?.delete(cluster)) copies.indexed--;
        if (found?.get(copies)?.size === 0) found.delete(copies);
        if (found?.size === 0) index.delete(term);
      }
    }
  }
}
