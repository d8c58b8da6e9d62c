import { basename, join, posix } from 'node:path';
import { escapePointerStep, listAt, stringAt, type Json, type ParsedManifest } from '@flotilla/core';
import { readDecrypted, type PlainFile } from '../decrypting/decrypt.ts';
import type { RenderContext } from '../reading/context.ts';
import { parseDocuments, parseManifests } from '../reading/parse.ts';
import { resemblesObject, type InputFile } from '../reading/read-files.ts';
import type { Place } from '../reading/tree-reader.ts';
import { SourceError, type Location } from '../source-error.ts';
import { loadKustomization, loadPlugin, type FileUse, type Loader } from './fields.ts';
import { kustomizationIn } from './kustomization-file.ts';
import { locate } from './locate.ts';
import { isWebUrl, kindOfUrl, parseRemoteBase } from './remote-base.ts';
import type { Remotes } from './remotes.ts';
import { runKustomize } from './run.ts';
import { asYaml, plainText, type Stage } from './stage.ts';

/** What all the folders of one build share. */
export interface Build {
  context: RenderContext;
  stage: Stage;
  remotes: Remotes;
  /** The names of the files that were decrypted. */
  decrypted: Set<string>;
}

/** Where the objects of one run of kustomize come from. */
interface Inputs {
  resources: InputFile[];
  /** A stand-in for each object that a generator makes. */
  generated: ParsedManifest[];
}

const maxDepth = 64;

/** Stages the kustomization in a folder, with all that it reads, and builds it. */
export async function buildFolder(place: Place, build: Build): Promise<ParsedManifest[]> {
  const staged = await build.stage.addFolder(build.stage.root, place.entry.name);
  const loader = new FolderLoader(build, place, staged, [place], { resources: [], generated: [] });
  return loader.run(await loader.stageKustomization());
}

/** Copies what one kustomization names into its staged folder, fetched and decrypted. */
class FolderLoader implements Loader {
  /** @param trail The folders that led here, and this one. */
  constructor(
    private readonly build: Build,
    private readonly folder: Place,
    private readonly staged: string,
    private readonly trail: readonly Place[],
    private readonly inputs: Inputs,
  ) {}

  /** Gives the name of the kustomization's file. */
  async stageKustomization(): Promise<string> {
    const found = await kustomizationIn(this.folder);
    if (!found) throw new SourceError('NotFound', `${this.folder.entry.name} has no kustomization.yaml.`);
    const file = await this.read({ reader: this.folder.reader, entry: found.entry });
    const [document, second] = await parseManifests([file], this.build.context.signal);
    if (!document) throw new SourceError('InvalidContent', 'This kustomization is empty.', { file: file.name });
    if (second) {
      const location = { file: file.name, line: second.lineOf([]) };
      throw new SourceError('InvalidContent', 'A second document starts here, which kustomize would ignore.', location);
    }
    await this.build.stage.write(join(this.staged, found.name), asYaml(await loadKustomization(document, this)));
    this.inputs.generated.push(...generatedBy(document));
    return file.name;
  }

  /** The resources are parsed first, for the sake of the limits, and of errors that have a line. */
  async run(name: string): Promise<ParsedManifest[]> {
    const { stage, context } = this.build;
    const resources = await parseManifests(this.inputs.resources, context.signal);
    const built = await runKustomize(stage, this.staged, name, context);
    return locate(built, [...resources, ...this.inputs.generated], name);
  }

  async resource(reference: string): Promise<string> {
    const place = isWebUrl(reference) ? await this.fileOrBaseAt(reference) : await this.find(reference);
    return place.entry.type === 'folder' ? this.addBase(place) : this.addResources(await this.read(place));
  }

  async component(reference: string): Promise<string> {
    return this.addBase(await this.find(reference));
  }

  async file(reference: string, use: FileUse): Promise<string> {
    const file = await this.read(
      isWebUrl(reference) ? await this.build.remotes.file(reference) : await this.local(reference),
    );
    if (use === 'patch') await parsePatch(file, this.build.context.signal);
    return this.add(file.name, use === 'bytes' ? file.bytes : plainText(file));
  }

  async patchOrFile(text: string, location: Location): Promise<string> {
    if (!isInline(text)) return this.file(text, 'patch');
    return this.add(inlineName(location), await this.inlinePatch(text, location));
  }

  async inlinePatch(text: string, location: Location): Promise<string> {
    await parsePatch({ name: inlineName(location), bytes: Buffer.from(text) }, this.build.context.signal);
    return text;
  }

  /**
   * A plugin's configuration may itself be built by a kustomization, and name any file once it is patched.
   * So the configurations are built in a run of their own, and what that gives is checked and staged.
   */
  async plugins(entries: readonly { text: string; location: Location }[]): Promise<string[]> {
    const [first] = entries;
    if (!first) return [];
    const { stage } = this.build;
    const staged = await stage.addFolder(stage.root, this.folder.entry.name);
    const apart = new FolderLoader(this.build, this.folder, staged, this.trail, { resources: [], generated: [] });
    // kustomize runs those that are written inline first.
    const resources = [];
    for (const { text, location } of entries.filter((entry) => isInline(entry.text)))
      resources.push(await apart.addResources({ name: inlineName(location), bytes: Buffer.from(text) }));
    for (const { text } of entries.filter((entry) => !isInline(entry.text))) resources.push(await apart.resource(text));
    await stage.write(join(staged, 'kustomization.yaml'), asYaml({ resources, ...keepingAllInOrder }));

    const names = [];
    for (const config of await apart.run(first.location.file))
      names.push(
        await this.add(config.file, asYaml(await loadPlugin(config, this, posix.basename(this.folder.entry.path)))),
      );
    return names;
  }

  private add(name: string, content: Uint8Array | string): Promise<string> {
    return this.build.stage.addFile(this.staged, name, content);
  }

  private addResources(file: InputFile): Promise<string> {
    this.inputs.resources.push(file);
    return this.add(file.name, plainText(file));
  }

  private async addBase(base: Place): Promise<string> {
    const trail = [...this.trail, base];
    if (this.trail.some((earlier) => isSame(earlier, base)))
      throw new SourceError(
        'InvalidContent',
        `The bases form a cycle: ${trail.map(({ entry }) => entry.name).join(' -> ')}.`,
      );
    if (trail.length > maxDepth) throw new SourceError('TooLarge', `The bases are nested more than ${maxDepth} deep.`);
    const staged = await this.build.stage.addFolder(this.staged, base.entry.name);
    await new FolderLoader(this.build, base, staged, trail, this.inputs).stageKustomization();
    return basename(staged);
  }

  private async read({ reader, entry }: Place): Promise<PlainFile> {
    const file = await readDecrypted(reader, entry, this.build.context);
    if (file.wasEncrypted) this.build.decrypted.add(file.name);
    return file;
  }

  private async local(path: string): Promise<Place> {
    const { reader, entry } = this.folder;
    if (/^\w+:\/\//.test(path)) throw new SourceError('InvalidReference', 'This kind of URL is not supported here.');
    return { reader, entry: await reader.require(path, entry) };
  }

  /** As in kustomize, a file of the tree comes before a remote base of the same name, such as `me@home/a.yaml`. */
  private async find(reference: string): Promise<Place> {
    const { reader, entry } = this.folder;
    const base = parseRemoteBase(reference);
    if (!base || (await reader.find(reference, entry))?.type === 'file') return this.local(reference);
    return this.build.remotes.base(base, reader);
  }

  /** Where the URL's form does not tell, it is a file if it serves objects. */
  private async fileOrBaseAt(url: string): Promise<Place> {
    const { remotes, context } = this.build;
    const kind = parseRemoteBase(url) ? kindOfUrl(url) : 'file';
    if (kind) return kind === 'file' ? remotes.file(url) : this.find(url);
    try {
      const file = await remotes.file(url);
      const bytes = await file.reader.read(file.entry);
      const objects = await parseManifests([{ name: file.entry.name, bytes }], context.signal);
      if (objects.some(({ value }) => resemblesObject(value))) return file;
    } catch (error) {
      if (!(error instanceof SourceError) || error.reason === 'TimedOut') throw error;
    }
    remotes.forgetFile(url);
    return this.find(url);
  }
}

const localConfig = 'config.kubernetes.io/local-config';

/** A build sorts its objects, and drops those with an annotation that configurations often have. */
const keepingAllInOrder = {
  sortOptions: { order: 'fifo' },
  patches: [
    {
      target: { annotationSelector: localConfig },
      patch: asYaml([{ op: 'remove', path: `/metadata/annotations/${escapePointerStep(localConfig)}` }]),
    },
  ],
};

const isInline = (text: string) => /\n|^\s*\{/.test(text);
const inlineName = ({ file, line }: Location) => `${file}:${line} (inline)`;

const isSame = (one: Place, other: Place) =>
  one.reader.tree.revision === other.reader.tree.revision && one.entry.path === other.entry.path;

/** Every patch is parsed here first. kustomize expands a patch's aliases without limit, and names no line for a mistake in it. */
export function parsePatch(file: InputFile, signal: AbortSignal): Promise<Json[]> {
  return parseDocuments(file, signal, { lastKeyWins: true });
}

function generatedBy(kustomization: ParsedManifest): ParsedManifest[] {
  return Object.entries({ configMapGenerator: 'ConfigMap', secretGenerator: 'Secret' }).flatMap(([field, kind]) =>
    listAt(kustomization.value, field).flatMap((generator, index) => {
      if ((stringAt(generator, 'behavior') ?? 'create') !== 'create') return [];
      const metadata = { name: stringAt(generator, 'name'), namespace: stringAt(generator, 'namespace') };
      return {
        value: { kind, metadata },
        file: kustomization.file,
        lineOf: () => kustomization.lineOf([field, index]),
      };
    }),
  );
}
