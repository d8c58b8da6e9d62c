/** Every field from which kustomize 5 loads a file, a folder or a URL, in kustomizations and in built-in plugins. */
import { posix } from 'node:path';
import { formatPath, isJsonObject, stringAt } from '@flotilla/core';
import type { FieldPath, Json, JsonObject, ParsedManifest } from '@flotilla/core';
import { SourceError, type Location } from '../source-error.ts';

/** How kustomize reads a file: as YAML that it expands, as other text, or as bytes. */
export type FileUse = 'patch' | 'text' | 'bytes';

/** Puts what a field names beside the kustomization, and gives the name that kustomize is to see instead. */
export interface Loader {
  resource(reference: string): Promise<string>;
  component(reference: string): Promise<string>;
  file(reference: string, use: FileUse): Promise<string>;
  /** For a field that holds either a patch or its path. */
  patchOrFile(text: string, location: Location): Promise<string>;
  /** Only checks a patch that stays in its field. */
  inlinePatch(text: string, location: Location): Promise<string>;
  plugins(entries: readonly { text: string; location: Location }[]): Promise<string[]>;
}

interface Field {
  loader: Loader;
  document: ParsedManifest;
  path: FieldPath;
}

/** Gives the value that kustomize is to see. It is not called for null. */
type Rule = (value: Json, field: Field) => Promise<Json>;

const locationOf = ({ document, path }: Field): Location => ({ file: document.file, line: document.lineOf(path) });
const childOf = (field: Field, step: string | number): Field => ({ ...field, path: [...field.path, step] });

function refusal(field: Field, why: string, reason: 'InvalidContent' | 'NotAllowed' = 'InvalidContent'): SourceError {
  return new SourceError(reason, `${formatPath(field.path)}: ${why}`, locationOf(field));
}

/** A failure that has no location of its own gets the field's. */
async function follow(rule: Rule, value: Json | undefined, field: Field): Promise<Json> {
  try {
    return value === null || value === undefined ? null : await rule(value, field);
  } catch (error) {
    const needsLocation = error instanceof SourceError && !error.location;
    throw needsLocation ? new SourceError(error.reason, error.detail, locationOf(field)) : error;
  }
}

function textOf(value: Json | undefined, field: Field): string {
  if (typeof value !== 'string') throw refusal(field, 'must be a string');
  return value;
}

function itemsOf(value: Json, field: Field): Json[] {
  if (!Array.isArray(value)) throw refusal(field, 'must be a list');
  return value;
}

/** To kustomize, an empty text is an absent one. */
function text(load: (loader: Loader, value: string, location: Location) => Promise<string>): Rule {
  return async (value, field) => (value === '' ? '' : load(field.loader, textOf(value, field), locationOf(field)));
}

function each(rule: Rule): Rule {
  return async (value, field) => {
    const items = [];
    for (const [index, item] of itemsOf(value, field).entries())
      items.push(await follow(rule, item, childOf(field, index)));
    return items;
  };
}

/** Go matches a field's name in any case, and takes the long s and the Kelvin sign for s and k. */
const folded = (key: string) => key.toUpperCase().toLowerCase();

const kept: Rule = async (value) => value;

function fields(rules: Record<string, Rule>, other = kept): Rule {
  const byKey = new Map(Object.entries(rules).map(([key, rule]) => [folded(key), rule]));
  return async (value, field) => {
    if (!isJsonObject(value)) throw refusal(field, 'must be a map');
    const entries = [];
    for (const [key, child] of Object.entries(value)) {
      // kustomize writes a plugin's fields out and reads them again, and this key would then merge in others.
      if (key === '<<') throw refusal(childOf(field, key), 'is not allowed as a quoted key');
      entries.push([key, await follow(byKey.get(folded(key)) ?? other, child, childOf(field, key))]);
    }
    return Object.fromEntries(entries);
  };
}

const resource = text((loader, reference) => loader.resource(reference));
const textFile = text((loader, reference) => loader.file(reference, 'text'));
const patchFile = text((loader, reference) => loader.file(reference, 'patch'));
const patchOrFile = text((loader, value, location) => loader.patchOrFile(value, location));
const inlinePatch = text((loader, value, location) => loader.inlinePatch(value, location));

/** `KEY=PATH`, or a path whose last part is the key. */
const keyedFile = text(async (loader, source) => {
  const [, key, reference] = /^(?:([^=]+)=)?([^=]+)$/.exec(source) ?? [];
  if (reference === undefined) throw new SourceError('InvalidContent', `${source} must be PATH or KEY=PATH.`);
  return `${key ?? posix.basename(reference)}=${await loader.file(reference, 'bytes')}`;
});

const plugins: Rule = (value, field) =>
  field.loader.plugins(
    itemsOf(value, field).map((item, index) => {
      const entry = childOf(field, index);
      return { text: textOf(item, entry), location: locationOf(entry) };
    }),
  );

const noCharts: Rule = async (value, field) => {
  if (itemsOf(value, field).length === 0) return value;
  throw refusal(field, 'is not supported; give the chart an Application of its own, with spec.helm', 'NotAllowed');
};

const patch = fields({ path: patchFile, patch: inlinePatch });
const generator = fields({ files: each(keyedFile), envs: each(textFile), env: textFile });
const replacements = each(fields({ path: textFile }));

const keeping = (names: string) => Object.fromEntries(names.split(' ').map((name) => [name, kept]));

/** An unknown field is refused here, since a later kustomize might load something from it. */
const kustomization = fields(
  {
    resources: each(resource),
    bases: each(resource),
    components: each(text((loader, reference) => loader.component(reference))),
    crds: each(textFile),
    configurations: each(textFile),
    openapi: fields({ path: textFile }),
    patches: each(patch),
    patchesJson6902: each(patch),
    patchesStrategicMerge: each(patchOrFile),
    replacements,
    configMapGenerator: each(generator),
    secretGenerator: each(generator),
    generators: plugins,
    transformers: plugins,
    validators: plugins,
    helmCharts: noCharts,
    helmChartInflationGenerator: noCharts,
    ...keeping('apiVersion kind metadata namespace namePrefix nameSuffix labels commonLabels commonAnnotations'),
    ...keeping('images imageTags replicas vars generatorOptions sortOptions buildMetadata helmGlobals'),
  },
  (_, field) => Promise.reject(refusal(field, 'unknown field; check its spelling and indentation')),
);

/** The plugins that are compiled into kustomize, but for the one that runs Helm. */
const builtIn = new Map(
  Object.entries({
    ConfigMapGenerator: generator,
    SecretGenerator: generator,
    PatchTransformer: patch,
    PatchJson6902Transformer: fields({ path: patchFile }),
    PatchStrategicMergeTransformer: fields({ paths: each(patchOrFile), patches: inlinePatch }),
    ReplacementTransformer: fields({ replacements }),
    ValueAddTransformer: fields({ targetFilePath: textFile }),
    ...keeping('AnnotationsTransformer HashTransformer ImageTagTransformer LabelTransformer NamespaceTransformer'),
    ...keeping(
      'PrefixSuffixTransformer PrefixTransformer SuffixTransformer ReplicaCountTransformer IAMPolicyGenerator',
    ),
  }),
);

/** The kustomization, with each reference replaced by what the loader gives for it. */
export function loadKustomization(document: ParsedManifest, loader: Loader): Promise<Json> {
  return follow(kustomization, document.value, { loader, document, path: [] });
}

/** The same for a generator, a transformer or a validator. */
export async function loadPlugin(document: ParsedManifest, loader: Loader, folderName: string): Promise<Json> {
  const field = { loader, document, path: [] };
  const [apiVersion, kind = ''] = [stringAt(document.value, 'apiVersion'), stringAt(document.value, 'kind')];
  const rule = apiVersion === 'builtin' ? builtIn.get(kind) : undefined;
  if (!rule) {
    const why = `${kind} of ${apiVersion} is not supported, since the hub runs no plugin, function or Helm for kustomize.`;
    throw new SourceError('NotAllowed', why, locationOf(field));
  }
  return follow(rule, kind === 'ValueAddTransformer' ? withValue(document.value, folderName) : document.value, field);
}

/** By default that transformer adds the name of its kustomization's folder, which kustomize does not get to see. */
function withValue(config: JsonObject, folderName: string): JsonObject {
  return (config.value ?? '') === '' ? { ...config, value: folderName } : config;
}
