import { isLoopback } from '@flotilla/core';
import { SourceError } from '../../source-error.ts';
import { dockerHub } from '../access/address.ts';
import type { Reply } from '../http/reply.ts';
import { NoTls, request, type RequestOptions } from '../http/request.ts';
import type { Remote } from '../remote.ts';
import { signIn, type SignIn } from './sign-in.ts';

/** Sends requests about one repository of a registry, and signs in when the registry asks. */
export class RegistryApi {
  readonly #name: string;
  /** Ends in `/v2/NAME/`. */
  #base: URL;
  #signIn: SignIn = { authorization: undefined };

  constructor(private readonly remote: Remote) {
    const { host, segments, shown } = remote.address;
    if (segments.length === 0 || !segments.every((segment) => /^[a-z\d][a-z\d._-]*$/.test(segment))) {
      const rule = 'Its path needs a name of lower-case letters, digits, ".", "_" and "-".';
      throw new SourceError('InvalidReference', `${shown} is not a repository of a registry. ${rule}`);
    }
    this.#name = (host === dockerHub && segments.length === 1 ? ['library', ...segments] : segments).join('/');
    this.#base = new URL(`${remote.credential.plainHttp ? 'http' : 'https'}://${host}/v2/${this.#name}/`);
  }

  /** @param path Relative to the repository, or a URL that the registry gave. */
  async get(path: string, signal: AbortSignal, options: RequestOptions = {}): Promise<Reply> {
    const first = await this.#send(path, signal, options);
    // A server that the registry has redirected to gets no login by asking for it.
    if (first.status !== 401 || !this.#isOwn(first.url)) return first;
    await first.discard();
    this.#signIn = await signIn(this.remote, this.#name, first, signal);
    const second = await this.#send(path, signal, options);
    if (!this.#signIn.failure || ![401, 403].includes(second.status)) return second;
    await second.discard();
    throw this.#signIn.failure;
  }

  async #send(path: string, signal: AbortSignal, options: RequestOptions): Promise<Reply> {
    const own = { address: this.remote.address, authorization: this.#signIn.authorization };
    const url = new URL(path, this.#base);
    try {
      return await request(this.remote, url, signal, {
        ...options,
        identify: (to) => (this.#isOwn(to) ? own : undefined),
      });
    } catch (error) {
      // As with Docker, a registry on loopback needs no TLS.
      if (!(error instanceof NoTls && error.url === url && isLoopback(url) && !URL.canParse(path))) throw error;
      this.#base = new URL(this.#base.href.replace(/^https/, 'http'));
      return this.#send(path, signal, options);
    }
  }

  #isOwn({ href }: URL): boolean {
    return href.startsWith(this.#base.href);
  }
}
