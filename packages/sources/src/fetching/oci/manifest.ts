import { tryParseJson } from '@flotilla/core';
import { z } from 'zod';
import { SourceError } from '../../source-error.ts';

export const manifestTypes = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
].join(', ');

export const isDigest = (text: string) => /^sha256:[\da-f]{64}$/.test(text);

const Descriptor = z.object({
  mediaType: z.string(),
  digest: z.string().refine(isDigest),
  size: z.int().nonnegative(),
  annotations: z.record(z.string(), z.string()).nullish(),
});

type Descriptor = z.infer<typeof Descriptor>;

const Manifest = z.object({
  config: z.object({ mediaType: z.string() }).nullish(),
  layers: z.array(Descriptor).nullish(),
  manifests: z.array(Descriptor).nullish(),
});

/** One blob of an artifact. It is a file of the tree if it has a `file`, and else an archive of them. */
export interface Layer extends Pick<Descriptor, 'digest' | 'size'> {
  file?: string;
}

export type Layout =
  { type: 'index'; digest: string } | { type: 'chart'; layer: Layer } | { type: 'files'; layers: Layer[] };

/** Says how a manifest's blobs make a tree, by the conventions of Helm, Flux and oras. */
export function layoutOf(text: string, what: string): Layout {
  const invalid = (reason: string) => new SourceError('InvalidContent', `${what} ${reason}.`);
  const manifest = Manifest.safeParse(tryParseJson(text)).data;
  if (!manifest) throw invalid('has no valid OCI manifest with SHA-256 digests');
  const [only, another] = manifest.manifests ?? [];
  if (another) throw invalid('is an index of several manifests. Name the digest of one');
  if (only) return { type: 'index', digest: only.digest };

  const layers = (manifest.layers ?? []).filter(({ mediaType }) => mediaType !== 'application/vnd.oci.empty.v1+json');
  const isHelm = manifest.config?.mediaType === 'application/vnd.cncf.helm.config.v1+json';
  const chart = layers.find(
    ({ mediaType }) =>
      mediaType === 'application/vnd.cncf.helm.chart.content.v1.tar+gzip' ||
      (isHelm && mediaType === 'application/tar+gzip'),
  );
  if (chart) return { type: 'chart', layer: chart };
  if (layers.length === 0) throw invalid('has no content');
  return {
    type: 'files',
    layers: layers.map((layer) => ({
      digest: layer.digest,
      size: layer.size,
      file: fileOf(layer, layers.length === 1),
    })),
  };
}

/** oras gives a plain file the media type of a tar, so the annotations decide. */
function fileOf({ mediaType, annotations }: Descriptor, isAlone: boolean): string | undefined {
  const title = annotations?.['org.opencontainers.image.title'];
  if (title === undefined) return mediaType === 'application/vnd.cncf.flux.content.v1' ? 'manifests.yaml' : undefined;
  const isFolder = Object.entries(annotations ?? {}).some(
    ([key, value]) => /oras.*\.unpack$/.test(key) && value === 'true',
  );
  // Beside other files, an archive is a file, such as a chart's dependency.
  const isWholeArchive = isAlone && (/tar.gzip$/.test(mediaType) || /\.(tar|tgz|tar\.gz)$/.test(title));
  return isFolder || isWholeArchive ? undefined : title;
}
