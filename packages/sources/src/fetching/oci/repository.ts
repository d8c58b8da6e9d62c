import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { listAt, tryParseJson } from '@flotilla/core';
import { SourceError } from '../../source-error.ts';
import { chartArchiveIn, unpackChart } from '../archives/chart-archive.ts';
import { TreeWriter } from '../archives/tree-writer.ts';
import type { Entry, Folders } from '../cache/entry.ts';
import type { Resolved } from '../fetcher.ts';
import { checkDigest, digestOf } from '../http/reply.ts';
import { nextUrl } from '../http/request.ts';
import type { Remote } from '../remote.ts';
import { bestVersion, isRange, isVersionTag } from '../versions.ts';
import { isDigest, layoutOf, manifestTypes, type Layer, type Layout } from './manifest.ts';
import { RegistryApi } from './registry-api.ts';

const most = { manifestBytes: 4 * 2 ** 20, tagListBytes: 32 * 2 ** 20, tagPages: 1000 };
const asManifest = { headers: { accept: manifestTypes } };

/** A tag cannot hold the `+` of a version, so Helm writes `_`. */
const tagOf = (version: string) => version.replace('+', '_');
const versionOf = (tag: string) => tag.replace('_', '+');

/** A repository of a registry as one caller sees it. Its tags are listed once, and each is looked up once. */
export class OciRepository {
  readonly #api: RegistryApi;
  readonly #digests = new Map<string, Promise<string>>();
  #tags: Promise<string[]> | undefined;

  constructor(private readonly remote: Remote) {
    this.#api = new RegistryApi(remote);
  }

  async resolve(ref: string, signal: AbortSignal): Promise<Omit<Resolved, 'reference'>> {
    if (isDigest(ref)) return { revision: ref };
    const version = isRange(ref) ? await this.#choose(ref, signal) : ref;
    const tag = tagOf(version);
    if (!/^\w[\w.-]{0,127}$/.test(tag))
      throw new SourceError('InvalidReference', `${JSON.stringify(ref)} is not a tag, a SHA-256 digest or a range.`);
    const digest = this.#digests.get(tag) ?? this.#digestOf(tag, signal);
    this.#digests.set(tag, digest);
    return { revision: await digest, version };
  }

  async fetch(digest: string, signal: AbortSignal): Promise<Entry> {
    if (!isDigest(digest))
      throw new SourceError('InvalidReference', `${JSON.stringify(digest)} is not a SHA-256 digest.`);
    const what = `${this.remote.address.shown}@${digest}`;
    return this.remote.cached(digest, signal, async (folders) => {
      let layout = await this.#layoutOf(digest, signal);
      if (layout.type === 'index') layout = await this.#layoutOf(layout.digest, signal);
      if (layout.type === 'index') throw new SourceError('InvalidContent', `${what} is an index of an index.`);

      const layers = layout.type === 'chart' ? [layout.layer] : layout.layers;
      this.remote.newSizeLimit().add({ bytes: layers.reduce((sum, { size }) => sum + size, 0) });
      if (layout.type === 'files') return this.#unpackLayers(layers, folders, what, signal).then(() => ({}));
      await this.#download(layout.layer, chartArchiveIn(folders), signal);
      return unpackChart(folders, what, this.remote.newSizeLimit(), signal);
    });
  }

  async #unpackLayers(layers: Layer[], { content, extras }: Folders, what: string, signal: AbortSignal): Promise<void> {
    const writer = new TreeWriter(content, what, this.remote.newSizeLimit());
    const blob = join(extras, 'blob');
    for (const layer of layers) {
      await this.#download(layer, blob, signal);
      await (layer.file === undefined ? writer.unpack(blob, signal) : writer.adopt(blob, layer.file));
      await rm(blob, { force: true });
    }
  }

  async #download({ digest, size }: Layer, file: string, signal: AbortSignal): Promise<void> {
    const what = `A layer of ${this.remote.address.shown}`;
    const reply = await (await this.#api.get(`blobs/${digest}`, signal)).ok(what);
    checkDigest(what, await reply.download(size, file), digest);
  }

  async #layoutOf(digest: string, signal: AbortSignal): Promise<Layout> {
    const what = `${this.remote.address.shown}@${digest}`;
    const manifest = await this.#manifest(digest, what, signal);
    checkDigest(`The manifest of ${this.remote.address.shown}`, digestOf(manifest), digest);
    return layoutOf(manifest.toString(), what);
  }

  async #manifest(ref: string, what: string, signal: AbortSignal): Promise<Buffer> {
    const reply = await (await this.#api.get(`manifests/${ref}`, signal, asManifest)).ok(what);
    return reply.bytes(most.manifestBytes);
  }

  /** A HEAD does not count as a pull against a registry's limits. Its digest is checked when that is fetched. */
  async #digestOf(tag: string, signal: AbortSignal): Promise<string> {
    const what = `${this.remote.address.shown}:${tag}`;
    const reply = await (await this.#api.get(`manifests/${tag}`, signal, { ...asManifest, method: 'HEAD' })).ok(what);
    await reply.discard();
    const digest = reply.header('docker-content-digest') ?? '';
    return isDigest(digest) ? digest : digestOf(await this.#manifest(tag, what, signal));
  }

  async #choose(range: string, signal: AbortSignal): Promise<string> {
    const tags = await (this.#tags ??= this.#listTags(signal));
    const version = tags.includes(range) ? range : bestVersion(tags.map(versionOf).filter(isVersionTag), range);
    if (version !== undefined) return version;
    throw new SourceError('NotFound', `${this.remote.address.shown} has no tag in the range ${range}.`);
  }

  /** A list that is cut short could make an older version look like the newest, so that fails. */
  async #listTags(signal: AbortSignal): Promise<string[]> {
    const { shown } = this.remote.address;
    const pages: string[][] = [];
    let [path, bytesLeft] = ['tags/list', most.tagListBytes];
    while (pages.length < most.tagPages) {
      const reply = await (await this.#api.get(path, signal)).ok();
      const body = await reply.bytes(bytesLeft);
      bytesLeft -= body.length;
      const page = tryParseJson(body.toString());
      if (page === undefined) throw new SourceError('InvalidContent', `The list of tags of ${shown} is not JSON.`);
      pages.push(listAt(page, 'tags').filter((tag) => typeof tag === 'string'));
      const next = /<([^<>]*)>[^<]*\brel="?next\b/.exec(reply.header('link') ?? '')?.[1];
      if (next === undefined) return pages.flat();
      path = nextUrl(next, reply).href;
    }
    throw new SourceError('TooLarge', `The list of tags of ${shown} has more than ${most.tagPages} pages.`);
  }
}
