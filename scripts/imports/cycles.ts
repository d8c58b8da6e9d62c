import { posix } from 'node:path';

/** One import between two files of a package. Both paths are relative to its `src`. */
export interface FileImport {
  from: string;
  to: string;
}

/** For each folder or file, the siblings that it imports, with the first import that shows it. */
type Graph = Map<string, Map<string, FileImport>>;

/**
 * Finds the folders that import each other, directly or by way of others. Each cycle is given as one import for each step.
 * Siblings are compared at every depth. A file beside folders counts as a folder of its own, and type imports count.
 * Files that share a folder may import each other.
 */
export function findCycles(imports: FileImport[]): FileImport[][] {
  const graph = siblingGraph(imports);
  const cycles = new Map<string, FileImport[]>();
  for (const folder of [...graph.keys()].filter((node) => node.endsWith('/')).sort()) {
    const cycle = shortestCycle(graph, folder);
    const id = String(cycle?.map(({ from, to }) => `${from} ${to}`).sort());
    if (cycle && !cycles.has(id)) cycles.set(id, cycle);
  }
  return [...cycles.values()];
}

function siblingGraph(imports: FileImport[]): Graph {
  const graph: Graph = new Map();
  for (const one of imports) {
    const [importer, imported] = [siblingOf(one.from, one.to), siblingOf(one.to, one.from)];
    const edges = graph.get(importer) ?? new Map<string, FileImport>();
    if (!edges.has(imported)) edges.set(imported, one);
    graph.set(importer, edges);
  }
  return graph;
}

/** The start of `path`, up to the first step in which it differs from `other`. A folder ends in a slash. */
function siblingOf(path: string, other: string): string {
  const [steps, others] = [path.split('/'), other.split('/')];
  const depth = steps.findIndex((step, index) => step !== others[index]) + 1;
  return posix.join(...steps.slice(0, depth)) + (depth < steps.length ? '/' : '');
}

function shortestCycle(graph: Graph, start: string): FileImport[] | undefined {
  // A Map's iterator also visits the entries that are added on the way, which makes this a breadth-first search.
  const paths = new Map<string, FileImport[]>([[start, []]]);
  for (const [node, path] of paths) {
    for (const [next, one] of graph.get(node) ?? []) {
      if (next === start) return [...path, one];
      if (!paths.has(next)) paths.set(next, [...path, one]);
    }
  }
  return undefined;
}
