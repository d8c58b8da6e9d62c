/**
 * A record as a cluster's `records` holds it. The manifest last applied is usually the one in the cluster's Work, and
 * is then not stored again. The first byte tells the form:
 *
 * - `{…}` is plain JSON, for a record that holds nothing from a manifest.
 * - `=<sealed>` is a record that is complete.
 * - `@<sealed>` is a record whose applied Work is the one in `works`.
 * - `<length>:<Work>@<sealed>` is the same with the applied Work attached, while `works` holds another.
 */
import { hash } from 'node:crypto';
import { stringifyJson, type Difference, type Resource } from '@flotilla/core';
import type { Codec } from '../codec.ts';
import { compress, decompress } from '../compression.ts';
import type { AppliedWork, ObjectRecord } from './object-record.ts';
import type { ReleasedWork } from './released-work.ts';
import { unpackWork } from './stored-work.ts';

/** With the store's era, if that began with a return to older data. */
export type DatedRecord = ObjectRecord & { era?: number };

type Referring = Omit<DatedRecord, 'applied'> & { applied: { digest: string; accepted: Difference[] } };

/** A shorter record is mostly IDs and digests, which do not compress. */
const longestUncompressed = 512;

/** Defines `keepApplied`, which a script must call before it replaces or drops a Work. `records` may have any type. */
export const luaKeepApplied = `
local function keepApplied(records, works, key)
  local record = redis.pcall('HGET', records, key)
  local work = type(record) == 'string' and record:sub(1, 1) == '@' and redis.call('HGET', works, key)
  if work then redis.call('HSET', records, key, #work .. ':' .. work .. record) end
end`;

/** Defines `putRecord`, which stores a record without its attached Work if `works` has the same. */
export const luaPutRecord = `
local function putRecord(records, works, key, record)
  local length, start = record:match('^(%d+):()')
  local isCurrent = length and redis.call('HGET', works, key) == record:sub(start, start + length - 1)
  redis.call('HSET', records, key, isCurrent and record:sub(start + length) or record)
end`;

const identityOf = ({ id: workId, templateUid, manifestId }: ReleasedWork) => ({ workId, templateUid, manifestId });

const digestOf = ({ workId, templateUid, manifestId }: Omit<AppliedWork, 'manifest' | 'accepted'>) =>
  hash('sha1', `${workId} ${templateUid} ${manifestId}`, 'base64').slice(0, 12);

const formOf = (bytes: Buffer) => bytes.toString('latin1', 0, 1);

/** Packs and unpacks one cluster's records, and the Works that they refer to. */
export class RecordCodec {
  /** The Work from which each manifest in use was unpacked. */
  readonly #sources = new WeakMap<Resource, { digest: string; packed: Buffer }>();

  constructor(private readonly codec: Codec) {}

  /** The applied Work is always attached, since the hub may have replaced it by the time that the record is stored. */
  pack(record: DatedRecord): Buffer | string {
    const { applied, attempted, repairs } = record;
    if (!(applied ?? attempted ?? repairs)) return this.codec.plain(record);
    const source = applied && this.#sources.get(applied.manifest);
    if (!applied || source?.digest !== digestOf(applied)) return Buffer.concat([Buffer.from('='), this.#seal(record)]);
    const { digest, packed } = source;
    const sealed = this.#seal({ ...record, applied: { digest, accepted: applied.accepted } });
    return Buffer.concat([Buffer.from(`${packed.length}:`), packed, Buffer.from('@'), sealed]);
  }

  /** The record and the Work of one key, which must have been read at the same moment. */
  unpack(record?: Buffer | null, packedWork?: Buffer | null): { record: DatedRecord; work?: ReleasedWork } {
    const work = packedWork ? this.#unpackWork(packedWork) : undefined;
    return { work, record: record ? this.#unpackRecord(record, work) : {} };
  }

  #unpackWork(packed: Buffer): ReleasedWork {
    const work = unpackWork(this.codec, packed);
    this.#sources.set(work.manifest, { digest: digestOf(identityOf(work)), packed });
    return work;
  }

  #unpackRecord(bytes: Buffer, work: ReleasedWork | undefined): DatedRecord {
    switch (formOf(bytes)) {
      case '{':
        return this.codec.decode(bytes.toString());
      case '=':
        return this.#open(bytes);
      case '@': {
        const { applied, ...record } = this.#open<Referring>(bytes);
        // If someone has deleted or replaced the Work by hand, the agent goes by the member.
        if (!work || this.#sources.get(work.manifest)?.digest !== applied.digest) return record;
        return { ...record, applied: { ...identityOf(work), manifest: work.manifest, accepted: applied.accepted } };
      }
      default: {
        const start = bytes.indexOf(':') + 1;
        const end = start + Number(bytes.toString('latin1', 0, start - 1));
        const attached = this.#unpackWork(bytes.subarray(start, end));
        return this.#unpackRecord(bytes.subarray(end), attached);
      }
    }
  }

  #seal(record: DatedRecord | Referring): Buffer {
    const text = stringifyJson(record);
    return this.codec.sealBytes(text.length > longestUncompressed ? compress(text) : text);
  }

  #open<T extends object>(bytes: Buffer): T {
    const content = this.codec.openBytes(bytes.subarray(1));
    return this.codec.decode(formOf(content) === '{' ? content.toString() : decompress(content));
  }
}
