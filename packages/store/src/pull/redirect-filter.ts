import { RespFilter, type Part } from './resp-filter.ts';

const longestRedirect = 1024;
const redirect = /^-(MOVED|ASK) /;
/** The types of reply whose first line gives the length of the rest. */
const bulkTypes = new Set(Buffer.from('$=!'));
const [errorType, newline] = ['-'.charCodeAt(0), '\n'.charCodeAt(0)];

/** Forwards Redis's replies, but for a Redis Cluster's redirects, which name a node. It passes on an error in their place. */
export class RedirectFilter extends RespFilter {
  #isInLongLine = false;

  protected readPart(data: Buffer, at: number): Part | undefined {
    const end = data.indexOf(newline, at) + 1;
    if (this.#isInLongLine || (end === 0 && data.length - at > longestRedirect)) {
      this.#isInLongLine = end === 0;
      return { end: end || data.length };
    }
    if (end === 0) return undefined;
    if (bulkTypes.has(data.readUint8(at))) {
      const size = Number(data.toString('latin1', at + 1, end));
      return { end, unread: size < 0 ? 0 : size + 2 };
    }
    if (data[at] !== errorType || !redirect.test(data.toString('latin1', at, end))) return { end };
    return { end, replacement: "-TRYAGAIN The cluster's keys are moving to another node\r\n" };
  }
}
