import type { FieldPath } from '../field-path.ts';
import type { Json, JsonObject } from '../json/value.ts';
import { limits } from '../limits.ts';
import { decodeText } from './decode.ts';
import { flattenLists, type ObjectTree } from './lists.ts';
import { inFile, PastLimitError, ReadError } from './errors.ts';
import { resolveDocuments, type ReadOptions } from './resolve.ts';
import { nodeLimits } from './syntax.ts';
import { expand, expandFields, lineAt, textAt, treeOf, type Tree } from './tree.ts';

export interface ParsedManifest {
  value: JsonObject;
  file: string;
  /** The 1-based line of the field, or of its nearest existing ancestor. For `[]`, the object's first line. */
  lineOf(path: FieldPath): number;
}

const inMiB = (bytes: number) => `${bytes / 2 ** 20} MiB`;

/**
 * Reads the objects in a YAML or JSON file as kubectl does, with lists flattened. It does not check that they have an
 * apiVersion, a kind or a name. Faults start with `file:line:`, and no alias is expanded until every limit is checked.
 */
export function readManifests(bytes: Uint8Array, file: string, options?: ReadOptions): ParsedManifest[] {
  return inFile(file, () => {
    if (bytes.length > limits.applyBytes) throw pastApplyLimit(1, inMiB(limits.applyBytes));
    const objects: ObjectTree[] = [];
    let totalBytes = 0;
    for (const object of flattenLists(resolveDocuments(decodeText(bytes), nodeLimits.inFile, options))) {
      checkObjectLimits(object);
      objects.push(object);
      totalBytes += object.bytes;
      if (objects.length > limits.applyObjects) throw pastApplyLimit(object.line, `${limits.applyObjects} objects`);
      if (totalBytes > limits.applyBytes) throw pastApplyLimit(object.line, inMiB(limits.applyBytes));
    }
    return objects.map((object) => ({
      value: expandFields(object.content),
      file,
      lineOf: (path) => lineAt(object, path),
    }));
  });
}

/** The text of a file, in any encoding that a manifest may have. */
export function readText(bytes: Uint8Array, file: string): string {
  return inFile(file, () => decodeText(bytes));
}

/** Reads one document of any shape, within the limits of one object. An empty text is null. */
export function parseYaml(text: string, file: string): Json {
  return inFile(file, () => {
    const [document, second] = resolveDocuments(text, nodeLimits.inObject);
    if (!document) return null;
    if (second) throw new ReadError(second.line, 'a second document starts here; keep only one in this file');
    checkObjectLimits(document);
    return expand(document);
  });
}

/** Reads documents of any shape, leaving out empty ones. Together they must be within the limits of one object. */
export function readDocuments(bytes: Uint8Array, file: string, options?: ReadOptions): Json[] {
  return inFile(file, () => {
    const documents = [...resolveDocuments(decodeText(bytes), nodeLimits.inObject, options)];
    checkObjectLimits(treeOf(documents, 1));
    return documents.map(expand);
  });
}

function checkObjectLimits(object: Tree): void {
  if (object.depth > limits.objectDepth) {
    throw new ReadError(object.line, `${nameOf(object)} is nested more than ${limits.objectDepth} deep; flatten it`);
  }
  if (object.bytes > limits.objectBytes) {
    const size = `larger than ${inMiB(limits.objectBytes)} as JSON, with any aliases expanded`;
    throw new ReadError(object.line, `${nameOf(object)} is ${size}; make it smaller or split it`);
  }
}

function pastApplyLimit(line: number, limit: string): ReadError {
  return new PastLimitError(
    line,
    `this file holds more than the ${limit} that one apply takes; apply it in several parts`,
  );
}

function nameOf(object: Tree): string {
  const parts = [textAt(object, 'kind'), textAt(object, 'metadata', 'namespace'), textAt(object, 'metadata', 'name')];
  return parts.filter(Boolean).join('/') || 'this document';
}
