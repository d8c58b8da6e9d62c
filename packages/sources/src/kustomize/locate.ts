import { cached, stringAt, type Json, type ParsedManifest } from '@flotilla/core';
import { inTurns } from '../reading/in-turns.ts';

export const kindOf = (object: Json) => stringAt(object, 'kind') ?? '';
export const nameOf = (object: Json) => stringAt(object, 'metadata', 'name') ?? '';
export const namespaceOf = (object: Json) => stringAt(object, 'metadata', 'namespace');

/**
 * Gives each object that kustomize built the file and lines of the input with its kind and name, less any prefix or
 * suffix. One that has no such input, or several, gets line 1 of `fallback`. kustomize's own origin annotation is not
 * asked for, because a replacement would copy it into other fields.
 */
export async function locate(
  built: ParsedManifest[],
  inputs: readonly ParsedManifest[],
  fallback: string,
): Promise<ParsedManifest[]> {
  const byKind = new Map<string, Map<string, ParsedManifest[]>>();
  for (const input of inputs) {
    const byName = cached(byKind, kindOf(input.value), () => new Map());
    cached(byName, nameOf(input.value), () => []).push(input);
  }
  const located = [];
  for await (const { value } of inTurns(built)) {
    const input = chooseAmong(namesakesOf(nameOf(value), byKind.get(kindOf(value))), value);
    located.push({ file: fallback, lineOf: () => 1, ...input, value });
  }
  return located;
}

function namesakesOf(name: string, byName = new Map<string, ParsedManifest[]>()): ParsedManifest[] {
  const within = byName.has(name) ? [name] : [...byName.keys()].filter((part) => name.includes(part));
  const [longest = ''] = within.sort((a, b) => b.length - a.length);
  return byName.get(longest) ?? [];
}

function chooseAmong(namesakes: ParsedManifest[], object: Json): ParsedManifest | undefined {
  const inNamespace = namesakes.filter(({ value }) => namespaceOf(value) === namespaceOf(object));
  const [first, ...others] = inNamespace.length > 0 ? inNamespace : namesakes;
  return others.every((other) => other.file === first?.file && other.lineOf([]) === first.lineOf([]))
    ? first
    : undefined;
}
