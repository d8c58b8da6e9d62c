import { limits } from '@flotilla/core';
import { withScratchFolder } from '../../programs/janitor.ts';
import { SourceError } from '../../source-error.ts';
import { parseAddress, type Address } from '../access/address.ts';
import type { Reply } from '../http/reply.ts';
import { request } from '../http/request.ts';
import type { Remote } from '../remote.ts';
import { gitFailure, isRedirect, needsHistory } from './failures.ts';
import { parseAdvertisement, parseRefs, type Refs } from './refs.ts';
import { runGit, type GitOptions } from './run-git.ts';
import { transportFor } from './transport.ts';

const discoveryPath = '/info/refs';

/** Keeps what arrives as one pack, writes nothing in place, and starts nothing that would go on afterwards. */
const fetchSettings = ['-c', 'fetch.unpackLimit=1', '-c', 'maintenance.auto=false'];
const fetchFlags = ['--quiet', '--no-tags', '--no-recurse-submodules', '--no-write-fetch-head'];
const fetchArgs = [...fetchSettings, 'fetch', ...fetchFlags];

/** A repository's server. No ref that a user wrote is ever passed to git here, only full commit IDs. */
export class Origin {
  /** The source's address, or where that redirects to. */
  #address: Address;

  constructor(private readonly remote: Remote) {
    this.#address = remote.address;
  }

  async listRefs(signal: AbortSignal): Promise<Refs> {
    const advertised = this.#address.scheme.startsWith('http') && (await this.#advertisedRefs(signal));
    if (advertised) return advertised;
    const { stdout, failure } = await this.#run(['ls-remote', '--symref'], [], { signal });
    if (failure) throw failure;
    return parseRefs(stdout.toString());
  }

  /** Fetches one commit without its history. Gives false if the server cannot do that. */
  async fetchCommit(commit: string, options: GitOptions): Promise<boolean> {
    const { stderr, failure } = await this.#run([...fetchArgs, '--depth=1'], [`+${commit}:refs/fetched`], options);
    if (failure && !needsHistory(stderr)) throw failure;
    return !failure;
  }

  /** Fetches all commits of the refs that start with these prefixes. */
  async fetchHistory(prefixes: string[], options: GitOptions): Promise<void> {
    const refspecs = prefixes.map((prefix) => `+${prefix}*:refs/history/${prefix}*`);
    const { failure } = await this.#run(fetchArgs, refspecs, options);
    if (failure) throw failure;
  }

  async #run(args: string[], refspecs: string[], options: GitOptions) {
    const result = await this.#runAt(this.#address, args, refspecs, options);
    if (!result.failure || !isRedirect(result.stderr)) return result;
    await (await this.#discover(options.signal)).discard();
    return this.#runAt(this.#address, args, refspecs, options);
  }

  #runAt(address: Address, args: string[], refspecs: string[], options: GitOptions) {
    const { machine } = this.remote;
    const own = this.remote.visit(address);
    const credential = { ...own, caBundle: own.caBundle ?? this.remote.credential.caBundle };
    return withScratchFolder(async (scratch) => {
      const transport = await transportFor(address, credential, machine, scratch);
      const env = { ...transport.env, GIT_ALLOW_PROTOCOL: address.scheme };
      const result = await runGit(machine, [...transport.args, ...args, '--', address.url, ...refspecs], {
        ...options,
        env,
      });
      return { ...result, failure: result.code === 0 ? undefined : gitFailure(result.stderr, address, credential) };
    });
  }

  /**
   * A poll as one request, which costs a fraction of starting git. Gives undefined where only git can tell: for a server
   * of plain files, and for an authority that only the machine's own bundle may have.
   */
  async #advertisedRefs(signal: AbortSignal): Promise<Refs | undefined> {
    try {
      const reply = await (await this.#discover(signal)).ok(`The repository ${this.remote.address.shown}`);
      return parseAdvertisement(await reply.bytes(limits.applyBytes));
    } catch (error) {
      if (error instanceof SourceError && error.reason === 'UntrustedHost') return undefined;
      throw error;
    }
  }

  /** Makes git's first request, and takes where that ends for the repository's address. */
  async #discover(signal: AbortSignal): Promise<Reply> {
    const { url, shown } = this.remote.address;
    const start = new URL(`${url.replace(/\/$/, '')}${discoveryPath}?service=git-upload-pack`);
    // Some forges tell git from a browser by this.
    const reply = await request(this.remote, start, signal, { headers: { 'user-agent': 'git/flotilla' } });
    const end = reply.address.shown;
    if (!end.endsWith(discoveryPath)) {
      await reply.discard();
      throw new SourceError(
        'NotFound',
        `${shown} redirects to ${end}, which is not a git repository. It may need a credential.`,
      );
    }
    this.#address = parseAddress(end.slice(0, -discoveryPath.length));
    return reply;
  }
}
