/** Names content as a user does. It may mean other content tomorrow. */
export type Reference =
  /** `ref` is a branch, a tag, a full ref, a commit or a semver range. Default: the default branch. */
  | { type: 'git'; url: string; ref?: string }
  /** An artifact or a chart at `oci://HOST/NAME`. `ref` is a tag, a digest or a semver range. Default: `latest`. */
  | { type: 'oci'; url: string; ref?: string }
  /** A chart in the repository at an `https://` or `oci://` URL. `version` may be a range. Default: the newest. */
  | { type: 'chart'; url: string; name: string; version?: string }
  /** One file over HTTP(S), of at most 64 MiB. It is alone in its tree. To resolve it is to download it. */
  | { type: 'file'; url: string };

/** A reference, with what it means now. It is plain JSON and holds no secret, so it can be stored. */
export interface Resolved {
  reference: Reference;
  /** The commit, or `sha256:` and the digest. Equal revisions have equal content. */
  revision: string;
  /** The branch, tag or chart version that was chosen, if the reference is not a commit or a digest. */
  version?: string;
}

/** A path whose real content is not in the tree. A render that would read it, or a folder above it, must fail. */
export interface Gap {
  /** A file that is only a Git LFS pointer, or the empty folder of a submodule that could not be fetched. */
  path: string;
  /** A whole sentence. */
  message: string;
}

/** Unpacked content. Others share the folder, so nothing may write there. */
export interface Tree extends Resolved {
  /** An absolute path with no link in it. Links below it are as the source has them, and may point anywhere. */
  folder: string;
  gaps: readonly Gap[];
  /** The `.tgz` as it was published, if the content is a packaged chart. `folder` then holds its Chart.yaml. */
  archive?: string;
}

/**
 * Fetches with one caller's credentials and limits on URLs. Its trees stay on disk until the caller is done with it.
 * Both methods fail with a SourceError, or with the signal's reason.
 */
export interface Fetcher {
  /** Asks the server what a reference means, and downloads no content. */
  resolve(reference: Reference, signal?: AbortSignal): Promise<Resolved>;
  /** Gives the content, from the cache if it is there. A Reference is resolved first. */
  fetch(source: Reference | Resolved, signal?: AbortSignal): Promise<Tree>;
}
