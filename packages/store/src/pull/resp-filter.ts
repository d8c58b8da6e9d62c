import { Transform, type TransformCallback } from 'node:stream';

/** A part of the stream that a filter has read. */
export interface Part {
  end: number;
  /** How many bytes after the part to pass on unread, such as those of a bulk string. */
  unread?: number;
  /** What to pass on in place of the part. */
  replacement?: string;
}

/** Passes on a stream of Redis's protocol, part by part, and copies no bulk string. */
export abstract class RespFilter extends Transform {
  /** Bytes that cannot be checked until more arrive. */
  #held: Buffer = Buffer.alloc(0);
  #unread = 0;

  /** Reads the part that starts at `at`. undefined if it is incomplete. To end the stream, it throws. */
  protected abstract readPart(data: Buffer, at: number): Part | undefined;

  override _transform(chunk: Buffer, _encoding: string, done: TransformCallback): void {
    const data = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    let [from, at] = [0, 0];
    try {
      while (at + this.#unread < data.length) {
        at += this.#unread;
        this.#unread = 0;
        const part = this.readPart(data, at);
        if (!part) break;
        if (part.replacement !== undefined) {
          this.push(Buffer.concat([data.subarray(from, at), Buffer.from(part.replacement)]));
          from = part.end;
        }
        at = part.end;
        this.#unread = part.unread ?? 0;
      }
    } catch (error) {
      return done(error instanceof Error ? error : null);
    }
    const end = Math.min(at + this.#unread, data.length);
    this.#unread -= end - at;
    this.#held = data.subarray(end);
    done(null, data.subarray(from, end));
  }
}

/** A command as a client sends it. */
export function encodeCommand(...words: string[]): string {
  return `*${words.length}\r\n${words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join('')}`;
}
