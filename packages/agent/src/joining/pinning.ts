import { Fault, messageOf } from '@flotilla/core';
import { dispatcherFor, type Credentials } from '../member/dispatcher.ts';

const handshakesInRound = 12;
const mostRounds = 4;

/**
 * The fingerprints of the certificates that a server presents, by TLS handshakes alone. Behind a load balancer each API
 * server may have its own, so this repeats until a round of handshakes finds no new certificate.
 */
export async function certificatesShownBy(credentials: Credentials): Promise<string[]> {
  const { origin } = new URL(credentials.server);
  const seen = new Set<string>();
  const handshake = async () => {
    const dispatcher = dispatcherFor(credentials, (fingerprint) => {
      seen.add(fingerprint);
      return 'Only the certificate was wanted';
    });
    const result = await dispatcher.request({ origin, path: '/', method: 'GET' }).catch(messageOf);
    await dispatcher.destroy();
    return result;
  };

  const result = await handshake();
  if (seen.size === 0) throw new Fault('ServiceUnavailable', `Cannot reach ${origin}: ${messageOf(result)}`);
  for (let round = 0, known = 0; round < mostRounds && seen.size > known; round++) {
    known = seen.size;
    await Promise.all(Array.from({ length: handshakesInRound }, handshake));
  }
  return [...seen].sort();
}
