/** The lines that the parser's process prints: one for each object, and a last one if it fails. */
import { isJsonObject, mapAt, numberAt, parseJson, stringifyJson, valueAt } from '@flotilla/core';
import type { FieldPath, Json, ParsedManifest } from '@flotilla/core';
import { SourceError } from '../source-error.ts';

export function encodeManifest(manifest: ParsedManifest): string {
  return `${[manifest.file, linesOf(manifest, manifest.value, []), manifest.value].map((part) => stringifyJson(part)).join('\t')}\n`;
}

export function encodeFailure({ reason, detail, location }: SourceError): string {
  return `${JSON.stringify({ reason, detail, location })}\n`;
}

/** Throws the failure, if the line is one. The line numbers stay text until a refusal asks for one. */
export function decodeMessage(line: string): ParsedManifest {
  const [head = '', lines = '', value] = line.split('\t');
  if (value === undefined) {
    const { reason, detail, location }: SourceError = JSON.parse(head);
    throw new SourceError(reason, detail, location);
  }
  return { file: JSON.parse(head), value: mapAt(parseJson(value)), lineOf: (path) => lineAt(parseJson(lines), path) };
}

/** `[line, children]`, where the children have the value's shape. */
function linesOf(manifest: ParsedManifest, value: Json | undefined, path: FieldPath): Json {
  const line = manifest.lineOf(path);
  const child = (step: string | number) => linesOf(manifest, valueAt(value, step), [...path, step]);
  if (Array.isArray(value)) return [line, value.map((_, index) => child(index))];
  return isJsonObject(value) ? [line, Object.fromEntries(Object.keys(value).map((key) => [key, child(key)]))] : [line];
}

function lineAt(lines: Json, [step, ...rest]: FieldPath): number {
  const child = step === undefined ? undefined : valueAt(lines, 1, step);
  return child === undefined ? (numberAt(lines, 0) ?? 1) : lineAt(child, rest);
}
