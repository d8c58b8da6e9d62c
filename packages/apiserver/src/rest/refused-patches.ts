import { Fault } from '@flotilla/core';
import type { FastifyRequest } from 'fastify';

const mostRemembered = 256;

/** Identifies one object in one run of `kubectl apply`. undefined for other clients. */
function keyOf({ headers, url }: FastifyRequest): string | undefined {
  const session = headers['kubectl-session'];
  return headers['kubectl-command'] === 'kubectl apply' && session
    ? `${String(session)} ${url.split('?')[0]}`
    : undefined;
}

/**
 * `kubectl apply --force` answers an invalid patch by deleting the object, as a way round immutable fields. This server
 * has none, so the new version would be refused as well, and the object would have been deleted for nothing.
 */
export class RefusedPatches {
  readonly #faults = new Map<string, Fault>();

  note(request: FastifyRequest, error: unknown): void {
    const key = keyOf(request);
    if (!key || request.method !== 'PATCH' || !(error instanceof Fault) || error.code !== 'Invalid') return;
    this.#faults.set(key, error);
    const [oldest] = this.#faults.keys();
    if (oldest && this.#faults.size > mostRemembered) this.#faults.delete(oldest);
  }

  /** Refuses a delete that follows a refused patch, for the same reason. */
  guard(request: FastifyRequest): void {
    const fault = this.#faults.get(keyOf(request) ?? '');
    if (fault) throw fault;
  }
}
