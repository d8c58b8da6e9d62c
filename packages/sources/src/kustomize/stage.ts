import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { count, limits, readText, stringifyJson, type Json } from '@flotilla/core';
import { asSourceErrors, type InputFile } from '../reading/read-files.ts';
import { SourceError } from '../source-error.ts';

const prefix = 'flotilla-input-';

/** A base that two overlays share is staged twice, so a few folders that share one another could fill the disk. */
const most = { entries: 50_000, bytes: 2 * limits.applyBytes };

/** A folder of all that kustomize may read. Its entries have made-up names, so no path of a source reaches kustomize. */
export class Stage {
  private readonly realNames: string[] = [];
  private bytes = 0;

  constructor(readonly root: string) {}

  /** Gives the new folder's path. */
  async addFolder(parent: string, realName: string): Promise<string> {
    const folder = join(parent, this.nameFor(realName));
    await mkdir(folder);
    return folder;
  }

  /** Gives the new file's name within `parent`. */
  async addFile(parent: string, realName: string, content: Uint8Array | string): Promise<string> {
    const name = this.nameFor(realName);
    await this.write(join(parent, name), content);
    return name;
  }

  async write(path: string, content: Uint8Array | string): Promise<void> {
    if ((this.bytes += content.length) > most.bytes) throw tooMuch(`${most.bytes / 2 ** 20} MiB`);
    await writeFile(path, content);
  }

  /** Puts the real names back into a text of kustomize's. */
  withRealNames(text: string, spell = (name: string) => name): string {
    const path = new RegExp(`(?:${prefix}\\d+/)*${prefix}(\\d+)`, 'g');
    return text.replaceAll(`${this.root}/`, '').replace(path, (found, index) => spell(this.realNames[index] ?? found));
  }

  private nameFor(realName: string): string {
    if (this.realNames.length >= most.entries) throw tooMuch(count(most.entries, 'file'));
    return `${prefix}${this.realNames.push(realName) - 1}`;
  }
}

const tooMuch = (limit: string) =>
  new SourceError('TooLarge', `A kustomization may read at most ${limit}, counting a file each time that it is used.`);

/** JSON that is YAML too, which refuses some characters and takes others for line breaks. */
export function asYaml(value: Json): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return stringifyJson(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
}

/** As UTF-8 with \n. kustomize refuses UTF-16, and drops all but the first document of a file whose lines end in \r. */
export function plainText({ name, bytes }: InputFile): Uint8Array {
  const mayHaveByteOrderMark = (bytes[0] ?? 0) >= 0xef;
  if (!mayHaveByteOrderMark && !bytes.includes('\r'.charCodeAt(0))) return bytes;
  return Buffer.from(asSourceErrors(() => readText(bytes, name)).replace(/\r\n?/g, '\n'));
}
