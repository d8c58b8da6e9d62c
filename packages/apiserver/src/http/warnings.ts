import type { FastifyReply } from 'fastify';

/** Node's own client refuses a reply with over 16 KiB of headers. */
const [mostWarnings, longestWarning] = [12, 500];

/** Node writes a header as Latin-1 and refuses control characters, so the text is sent as its UTF-8 bytes without them. */
function toHeader(warning: string): string {
  const text = Buffer.from(warning.replace(/\p{Cc}/gu, ' '))
    .subarray(0, longestWarning)
    .toString();
  return `299 - "${Buffer.from(text.replace(/["\\]/g, '\\$&')).toString('latin1')}"`;
}

/** Sends `Warning` headers, which kubectl prints. */
export function sendWarnings(reply: FastifyReply, warnings: readonly string[]): void {
  const more = warnings.length > mostWarnings ? [`${warnings.length - mostWarnings} more warnings are left out`] : [];
  if (warnings.length > 0) reply.header('warning', [...warnings.slice(0, mostWarnings), ...more].map(toHeader));
}
