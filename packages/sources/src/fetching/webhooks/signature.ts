import { createHash, createHmac, timingSafeEqual } from 'node:crypto';

export interface Delivery {
  /** By their names in lower case, as Node gives them. */
  headers: Record<string, string | string[] | undefined>;
  /** The bytes as they arrived. */
  body: Uint8Array;
}

export const headerOf = ({ headers }: Delivery, name: string) => headers[name]?.toString();

/** How old a delivery may be, where its signature covers its time. */
const mostAgeMs = 5 * 60_000;

const hashOf = (text: string) => createHash('sha256').update(text).digest();

/** Takes the same time wherever the two differ, in length too. */
const isSame = (left: string, right: string) => timingSafeEqual(hashOf(left), hashOf(right));

/** Whether a delivery proves that its sender has the secret. An empty secret proves nothing. */
export function isSigned(delivery: Delivery, secret: string, now: number): boolean {
  if (secret === '') return false;
  const hmac = createHmac('sha256', secret).update(delivery.body).digest('hex');
  const proofs = { 'x-hub-signature-256': `sha256=${hmac}`, 'x-gitea-signature': hmac, 'x-gitlab-token': secret };
  return (
    Object.entries(proofs).some(([name, proof]) => isSame(headerOf(delivery, name) ?? '', proof)) ||
    hasStandardSignature(delivery, secret, now)
  );
}

/** GitLab signs by the Standard Webhooks specification when a hook has a signing token. */
function hasStandardSignature(delivery: Delivery, secret: string, now: number): boolean {
  const [id, seconds, signatures = ''] = ['id', 'timestamp', 'signature'].map((name) =>
    headerOf(delivery, `webhook-${name}`),
  );
  const key = Buffer.from(/^whsec_(.+)$/.exec(secret)?.[1] ?? '', 'base64');
  if (key.length === 0 || !(Math.abs(now - Number(seconds) * 1000) <= mostAgeMs)) return false;
  const hmac = createHmac('sha256', key).update(`${id}.${seconds}.`).update(delivery.body).digest('base64');
  return signatures.split(' ').some((signature) => isSame(signature, `v1,${hmac}`));
}
