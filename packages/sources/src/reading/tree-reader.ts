import { lstat, readdir, readFile, readlink } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { compareText, limits } from '@flotilla/core';
import type { Tree } from '../fetching/fetcher.ts';
import { SourceError } from '../source-error.ts';

/** A file or folder of a tree. */
export interface Entry {
  /** From the tree's root, with no link in it. The root's is empty. */
  path: string;
  type: 'file' | 'folder';
  size: number;
  /** What messages call it. */
  name: string;
}

/** An entry, with the tree that has it. */
export interface Place {
  reader: TreeReader;
  entry: Entry;
}

/** As many as Linux follows. */
const maxLinks = 40;

/** Reads one fetched tree. It follows links itself, step by step, so it never so much as looks at a path outside. */
export class TreeReader {
  readonly root: Entry;

  /** @param label Stands before each path in messages, for a tree that is not the application's own. */
  constructor(
    readonly tree: Tree,
    private readonly label?: string,
  ) {
    this.root = { path: '', type: 'folder', size: 0, name: label ?? './' };
  }

  /** Undefined if there is no such entry. A path or a link that leads out of the tree is refused. */
  async find(path: string, from = this.root): Promise<Entry | undefined> {
    let entry: Entry | undefined = from;
    let links = 0;
    // Each step remembers the link that asked for it, which is to blame if the step leaves the tree.
    const steps = stepsOf(posix.normalize(path)).map((name): { name: string; link?: string } => ({ name }));
    for (let step = steps.shift(); step; step = steps.shift()) {
      if (entry.type !== 'folder') return undefined;
      if (step.name === '/' || (step.name === '..' && entry.path === '')) throw leaves(path, step.link);
      const next = await this.look(posix.join(entry.path, step.name));
      if (!next) return undefined;
      if ('target' in next) {
        if (++links > maxLinks)
          throw new SourceError('InvalidContent', 'This link leads to itself.', { file: next.name });
        steps.unshift(...stepsOf(next.target).map((name) => ({ name, link: next.name })));
      } else {
        entry = next;
        if (entry.type === 'folder') this.refuseGap(entry);
      }
    }
    return entry;
  }

  async require(path: string, from = this.root): Promise<Entry> {
    const entry = await this.find(path, from);
    if (entry) return entry;
    throw new SourceError('NotFound', `${this.nameOf(posix.join(from.path, path))} does not exist in the source.`);
  }

  /** The names in a folder, sorted. */
  async list(folder: Entry): Promise<string[]> {
    return (await readdir(join(this.tree.folder, folder.path))).sort(compareText);
  }

  /** The file as it is stored. */
  async read(file: Entry): Promise<Buffer> {
    const refuse = (reason: 'InvalidContent' | 'TooLarge', why: string) =>
      new SourceError(reason, why, { file: file.name });
    if (file.type !== 'file') throw refuse('InvalidContent', 'This is a folder, where a file is needed.');
    if (file.size > limits.applyBytes)
      throw refuse('TooLarge', `This is larger than ${limits.applyBytes / 2 ** 20} MiB.`);
    this.refuseGap(file);
    return readFile(join(this.tree.folder, file.path));
  }

  private async look(path: string): Promise<Entry | { name: string; target: string } | undefined> {
    if (path === '.') return this.root;
    if (path.includes('\0')) return undefined;
    const [name, onDisk] = [this.nameOf(path), join(this.tree.folder, path)];
    const stats = await lstat(onDisk).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT' && error.code !== 'ENAMETOOLONG') throw error;
    });
    if (stats?.isSymbolicLink()) return { name, target: await readlink(onDisk) };
    if (stats?.isDirectory()) return { path, type: 'folder', size: 0, name };
    return stats?.isFile() ? { path, type: 'file', size: stats.size, name } : undefined;
  }

  private nameOf(path: string): string {
    return this.label === undefined ? path : `${this.label}//${path}`;
  }

  private refuseGap({ path, name }: Entry): void {
    const gap = this.tree.gaps.find((one) => one.path === path);
    if (gap) throw new SourceError('InvalidContent', gap.message, { file: name });
  }
}

/** The first step of an absolute path is `/`. */
function stepsOf(path: string): string[] {
  return path.startsWith('/') ? ['/'] : path.split('/').filter((step) => step !== '' && step !== '.');
}

function leaves(path: string, link: string | undefined): SourceError {
  return link === undefined
    ? new SourceError('NotAllowed', `The path ${path} leads out of the source.`)
    : new SourceError('NotAllowed', 'This link leads out of the source.', { file: link });
}
