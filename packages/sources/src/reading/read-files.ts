import {
  applyLimit,
  ApplySize,
  FileFault,
  listAt,
  readDocuments,
  readManifests,
  stringAt,
  valueAt,
} from '@flotilla/core';
import type { Json, ParsedManifest } from '@flotilla/core';
import { SourceError } from '../source-error.ts';

export interface InputFile {
  name: string;
  bytes: Uint8Array;
  /** The file as it is stored, if `bytes` were decrypted from it. Line numbers are those of this text. */
  ciphertext?: Uint8Array;
}

export interface ReadTask {
  files: readonly InputFile[];
  /**
   * - `manifests`: every document is an object, or a list of them.
   * - `manifestsIfAny`: the same, but a file that holds only other data gives nothing.
   * - `documents`: each file gives one value, `{documents}`, whose items have any shape.
   */
  as: 'manifests' | 'manifestsIfAny' | 'documents';
  lastKeyWins?: boolean;
}

export const tooLarge = (file: string) =>
  new SourceError('TooLarge', `One render gives at most ${applyLimit}, and this is more. Split the application.`, {
    file,
  });

/** Reads the files with core's reader, and stops at the limits of one render. This blocks: call it through `parse.ts`. */
export function* readFiles(task: ReadTask): Generator<ParsedManifest> {
  const size = new ApplySize();
  for (const file of task.files) {
    for (const manifest of asSourceErrors(() => readFile(file, task))) {
      if (!size.admits(manifest.value)) throw tooLarge(file.name);
      yield manifest;
    }
  }
}

/** Runs one of core's readers, and gives its fault a reason and a location. */
export function asSourceErrors<T>(read: () => T): T {
  try {
    return read();
  } catch (fault) {
    if (!(fault instanceof FileFault)) throw fault;
    if (fault.isPastLimit) throw tooLarge(fault.file);
    throw new SourceError('InvalidContent', fault.error.message, { file: fault.file, line: fault.error.line });
  }
}

function readFile({ name, bytes, ciphertext }: InputFile, task: ReadTask): ParsedManifest[] {
  if (task.as === 'documents')
    return [{ value: { documents: readDocuments(bytes, name, task) }, file: name, lineOf: () => 1 }];
  const manifests = task.as === 'manifests' ? readManifests(bytes, name, task) : readIfAny(bytes, name);
  const stored = ciphertext ? readManifests(ciphertext, name) : [];
  if (stored.length !== manifests.length) return manifests;
  return manifests.map((manifest, index) => ({ ...(stored[index] ?? manifest), value: manifest.value }));
}

/** A file that cannot be parsed is never passed over: it may be a damaged manifest, whose objects would be pruned. */
function readIfAny(bytes: Uint8Array, name: string): ParsedManifest[] {
  try {
    const manifests = readManifests(bytes, name);
    return manifests.some(({ value }) => resemblesObject(value)) ? manifests : [];
  } catch (fault) {
    if (holdsOtherLists(bytes, name)) return [];
    throw fault;
  }
}

/** Such as a JSON patch. */
function holdsOtherLists(bytes: Uint8Array, name: string): boolean {
  try {
    return readDocuments(bytes, name).every((one) => Array.isArray(one) && !listAt(one).some(resemblesObject));
  } catch {
    return false;
  }
}

/** True also with one field missing or misspelt, so that the hub refuses the object by name. Values may have a `kind`. */
export function resemblesObject(value: Json): boolean {
  const fields = ['apiVersion', 'kind', 'metadata'].filter((field) => valueAt(value, field) !== undefined);
  return fields.length > 1 || stringAt(value, 'metadata', 'name') !== undefined;
}
