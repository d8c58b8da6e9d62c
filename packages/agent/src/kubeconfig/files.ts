import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { stringAt, type JsonObject } from '@flotilla/core';

/** The text of the file that a kubeconfig's field names. A relative path starts at the kubeconfig's directory. */
export async function fileAt(entry: JsonObject, field: string, directory: string): Promise<string | undefined> {
  const path = stringAt(entry, field);
  return path ? readFile(resolve(directory, path), 'utf8') : undefined;
}

/** What a kubeconfig gives either as a file, or in base64 under `<field>-data`. */
export async function inlineOrFile(entry: JsonObject, field: string, directory: string): Promise<string | undefined> {
  const data = stringAt(entry, `${field}-data`);
  return (await fileAt(entry, field, directory)) ?? (data ? Buffer.from(data, 'base64').toString() : undefined);
}
