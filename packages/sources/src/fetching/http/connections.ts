import { createSecureContext, rootCertificates } from 'node:tls';
import { Agent, ProxyAgent, type Dispatcher } from 'undici';

/** How long a server may take to accept a connection, and then to send its next byte. */
export const patience = { connectSeconds: 15, silenceSeconds: 60 };

/** Open connections, which polls share. They hold no login, since each request carries its own. */
export class Connections {
  readonly #dispatchers = new Map<string, Dispatcher>();

  dispatcherFor(proxy: string | undefined, caBundle: string | undefined): Dispatcher {
    const key = JSON.stringify([proxy, caBundle]);
    const dispatcher = this.#dispatchers.get(key) ?? newDispatcher(proxy, caBundle);
    this.#dispatchers.set(key, dispatcher);
    return dispatcher;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
  }
}

function newDispatcher(proxy: string | undefined, caBundle: string | undefined): Dispatcher {
  // The public authorities stay, since a private registry often redirects to a cloud's storage.
  const secureContext = caBundle
    ? createSecureContext({ ca: [caBundle, ...rootCertificates], allowPartialTrustChain: true })
    : undefined;
  const tls = { secureContext, timeout: patience.connectSeconds * 1000 };
  const timeouts = { headersTimeout: patience.silenceSeconds * 1000, bodyTimeout: patience.silenceSeconds * 1000 };
  return proxy
    ? new ProxyAgent({ ...timeouts, uri: proxy, requestTls: tls })
    : new Agent({ ...timeouts, connect: tls });
}
