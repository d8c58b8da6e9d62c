import { appendFile, constants, copyFile, mkdir, rename, rm, stat, symlink, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { messageOf } from '@flotilla/core';
import type { ReadEntry } from 'tar';
import { SourceError } from '../../source-error.ts';
import type { SizeLimit } from '../cache/size.ts';
import { tarParts } from './tar-parts.ts';

/** Within what every file system takes. */
const longest = { name: 255, path: 768 };

/**
 * Unpacks archives into an empty folder, and nowhere else. It knows what each path is, and writes only below the
 * folders that it made itself, so no write goes through a link.
 */
export class TreeWriter {
  readonly #kinds = new Map<string, 'folder' | 'file' | 'link'>([['.', 'folder']]);

  constructor(
    private readonly folder: string,
    /** Names the source in errors. */
    private readonly what: string,
    private readonly limit: SizeLimit,
  ) {}

  /** With `isChart`, the content of the archive's top folder is unpacked, as Helm reads it. */
  async unpack(archive: string, signal: AbortSignal, { isChart = false } = {}): Promise<void> {
    const pathOf = (name: string) => (isChart ? this.#inChart(name) : this.#checked(name));
    let file: string | undefined;
    for await (const part of this.#partsOf(archive, signal)) {
      if ('header' in part) file = await this.#start(part.header, pathOf);
      else if (file) await appendFile(file, part.data);
    }
    if (isChart && this.#kinds.get('Chart.yaml') !== 'file') throw this.#invalid('has no Chart.yaml in its top folder');
  }

  /** Moves a file from the same file system into the tree. */
  async adopt(file: string, name: string): Promise<void> {
    await rename(file, await this.#claim(this.#checked(name), 'file', (await stat(file)).size));
  }

  async *#partsOf(archive: string, signal: AbortSignal) {
    try {
      yield* tarParts(archive, signal);
    } catch (error) {
      signal.throwIfAborted();
      throw this.#invalid(`is not a whole tar or tar.gz archive: ${messageOf(error)}`);
    }
  }

  /** Makes what a header describes, and gives the file that the following data belongs in. */
  async #start({ type, path: name, size, linkpath = '' }: ReadEntry, pathOf: (name: string) => string) {
    const path = pathOf(name);
    switch (type) {
      case 'Directory':
        // A folder that is listed again costs time, so it counts again.
        if (this.#kinds.has(path)) this.limit.add({ folders: 1 });
        await this.#makeFolder(path);
        return undefined;
      case 'File':
      case 'OldFile':
      case 'ContiguousFile': {
        const file = await this.#claim(path, 'file', size);
        await writeFile(file, '', { flag: 'wx' });
        return file;
      }
      case 'SymbolicLink':
        if (Buffer.byteLength(linkpath) > longest.path || linkpath.includes('\0'))
          throw this.#badPath(name, 'has no valid target');
        await symlink(linkpath, await this.#claim(path, 'link', 0));
        return undefined;
      case 'Link': {
        const original = pathOf(linkpath);
        if (this.#kinds.get(original) !== 'file' || original === path)
          throw this.#badPath(name, 'is a hard link to no other file of the archive');
        const from = join(this.folder, original);
        const copy = await this.#claim(path, 'file', (await stat(from)).size);
        await copyFile(from, copy, constants.COPYFILE_EXCL);
        return undefined;
      }
      default:
        throw this.#badPath(name, 'is not a file, a folder or a link');
    }
  }

  /** Makes room for a file or a link, and gives its place on disk. A later one replaces an earlier one, as in tar. */
  async #claim(path: string, kind: 'file' | 'link', bytes: number): Promise<string> {
    this.limit.add({ files: 1, bytes });
    await this.#makeFolder(posix.dirname(path));
    const earlier = this.#kinds.get(path);
    if (path === '.') throw this.#invalid('has a file outside its top folder');
    if (earlier === 'folder') throw this.#badPath(path, `is both a folder and a ${kind}`);
    if (earlier) await rm(join(this.folder, path));
    this.#kinds.set(path, kind);
    return join(this.folder, path);
  }

  async #makeFolder(path: string): Promise<void> {
    const earlier = this.#kinds.get(path);
    if (earlier === 'folder') return;
    if (earlier) throw this.#badPath(path, `is both a ${earlier} and a folder`);
    this.limit.add({ folders: 1 });
    await this.#makeFolder(posix.dirname(path));
    await mkdir(join(this.folder, path));
    this.#kinds.set(path, 'folder');
  }

  #checked(name: string): string {
    const parts = name.split('/').filter((part) => part !== '' && part !== '.');
    if (name.startsWith('/') || parts.includes('..')) throw this.#badPath(name, 'lies outside its folder');
    if (Buffer.byteLength(name) > longest.path || parts.some((part) => Buffer.byteLength(part) > longest.name))
      throw this.#badPath(name, 'is too long');
    if (name.includes('\0')) throw this.#badPath(name, 'has a null character');
    if (parts.at(-1)?.startsWith('.wh.')) throw this.#badPath(name, 'deletes a file, as only a container image does');
    return parts.join('/') || '.';
  }

  /** A chart that was packed on Windows may have backslashes. */
  #inChart(name: string): string {
    return this.#checked(name.replaceAll('\\', '/')).split('/').slice(1).join('/') || '.';
  }

  #badPath(name: string, reason: string): SourceError {
    return this.#invalid(`has the path ${JSON.stringify(name.slice(0, 200))}, which ${reason}`);
  }

  #invalid(reason: string): SourceError {
    return new SourceError('InvalidContent', `${this.what} ${reason}.`);
  }
}
