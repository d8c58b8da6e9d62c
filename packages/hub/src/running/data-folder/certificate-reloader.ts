import { Loop, messageOf } from '@flotilla/core';
import type { Logger } from 'pino';

export interface ServingCertificate {
  cert: string;
  key: string;
  /** The CA certificate that clients must trust. Absent if a public CA signed the certificate. */
  authority?: string;
  /** The name that clients must verify, if the certificate does not cover the host of the hub's URL. */
  serverName?: string;
}

/** Returns the certificate to serve now, which is `current` itself while that needs no replacing. */
export type CertificateProvider = (current: ServingCertificate | undefined, now: number) => Promise<ServingCertificate>;

const checkEveryMs = 1000;

/** Keeps a running hub's certificate up to date. If a reload fails, the last good certificate stays in use. */
export class CertificateReloader {
  readonly #listeners: ((certificate: ServingCertificate) => void | Promise<void>)[] = [];
  readonly #loop: Loop;
  #lastProblem: string | undefined;

  private constructor(
    public current: ServingCertificate,
    private readonly provider: CertificateProvider,
    private readonly log: Pick<Logger, 'info' | 'warn'>,
  ) {
    this.#loop = new Loop(() => this.#reload(), { everyMs: checkEveryMs, onError: (error) => this.#warnOnce(error) });
    this.#loop.wake(checkEveryMs);
  }

  static async start(provider: CertificateProvider, log: Pick<Logger, 'info' | 'warn'>): Promise<CertificateReloader> {
    return new CertificateReloader(await provider(undefined, Date.now()), provider, log);
  }

  onChange(listener: (certificate: ServingCertificate) => void | Promise<void>): void {
    this.#listeners.push(listener);
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }

  async #reload(): Promise<void> {
    const next = await this.provider(this.current, Date.now());
    if (next !== this.current) {
      for (const listener of this.#listeners) await listener(next);
      this.current = next;
      this.log.info('The hub serves a new certificate');
    }
    this.#lastProblem = undefined;
  }

  #warnOnce(error: unknown): void {
    const problem = messageOf(error);
    if (problem !== this.#lastProblem) this.log.warn(`The hub keeps the certificate that it has. ${problem}`);
    this.#lastProblem = problem;
  }
}
