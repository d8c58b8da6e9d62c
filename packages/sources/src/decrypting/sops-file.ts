import { listAt, mapAt, readText, stringAt, stringifyJson, tryParseJson } from '@flotilla/core';
import type { Json, JsonObject } from '@flotilla/core';
import { parseDocuments } from '../reading/parse.ts';
import { asSourceErrors } from '../reading/read-files.ts';
import { SourceError } from '../source-error.ts';
import { mayBeEncrypted } from './ciphertext.ts';

/** A file that SOPS has encrypted. */
export interface SopsFile {
  format: 'yaml' | 'json' | 'dotenv' | 'binary';
  /** What to give sops. Its metadata names age keys alone, so sops knows of no key service to contact. */
  input: string;
  /** The file's documents as they are stored. A dotenv file has one, of its keys and values. */
  documents: Json[];
  /** The public keys that can decrypt it. */
  recipients: string[];
}

/** The fields of the metadata that name no key. */
const settings = [
  'lastmodified',
  'mac',
  'mac_only_encrypted',
  'shamir_threshold',
  'version',
  ...['suffix', 'regex', 'comment_regex'].flatMap((rule) => [`encrypted_${rule}`, `unencrypted_${rule}`]),
];

/** Undefined if the file is not encrypted. The form is told by the content, since names such as `db.env.enc` are common. */
export async function readSopsFile(bytes: Buffer, name: string, signal: AbortSignal): Promise<SopsFile | undefined> {
  if (!mayBeEncrypted(bytes)) return undefined;
  const text = asSourceErrors(() => readText(bytes, name)).replace(/\r\n?/g, '\n');
  if (/^sops_mac=ENC\[/m.test(text)) return fromDotenv(text);
  if (/^\[sops\]$/m.test(text))
    throw refusal(name, 'its INI form is not supported; encrypt it with --input-type binary');
  if (!/\bmac["']?:\s*["']?ENC\[/.test(text)) return undefined;

  const json = tryParseJson(text);
  const documents = json === undefined ? await parseDocuments({ name, bytes }, signal) : [json];
  const macs = new Set(documents.map((document) => stringAt(document, 'sops', 'mac')));
  if (macs.size > 1) throw refusal(name, 'its documents were not encrypted together; keep them in separate files');
  if (macs.has(undefined) || macs.size === 0) return undefined;

  const { metadata, recipients } = withAgeAlone(mapAt(documents[0], 'sops'));
  if (json === undefined) {
    // sops takes the metadata of the first document. The rest stays as written, which its integrity check depends on.
    return { format: 'yaml', input: `${stringifyJson({ sops: metadata })}\n---\n${text}`, documents, recipients };
  }
  const keys = Object.keys(mapAt(json));
  const isBinary = keys.length === 2 && stringAt(json, 'data') !== undefined && !/\.json$/i.test(name);
  return {
    format: isBinary ? 'binary' : 'json',
    input: replaceInJson(text, keys.length, metadata, name),
    documents,
    recipients,
  };
}

export const refusal = (file: string, cause: string) =>
  new SourceError('DecryptionFailed', `This SOPS file cannot be decrypted: ${cause}.`, { file });

function withAgeAlone(given: JsonObject): { metadata: JsonObject; recipients: string[] } {
  const ageKeysOf = (group: Json) =>
    listAt(group, 'age').map((key) => ({
      recipient: stringAt(key, 'recipient') ?? '',
      enc: stringAt(key, 'enc') ?? '',
    }));
  const age = ageKeysOf(given);
  const groups = listAt(given, 'key_groups').map((group) => ({ age: ageKeysOf(group) }));
  const kept = Object.entries(given).filter(([field, value]) => settings.includes(field) && typeof value !== 'object');
  return {
    metadata: { ...Object.fromEntries(kept), age, key_groups: groups },
    recipients: [...age, ...groups.flatMap((group) => group.age)].map(({ recipient }) => recipient),
  };
}

/** Works on the text, since the integrity check depends on the order of keys, and JavaScript moves those that are numbers. */
function replaceInJson(text: string, keyCount: number, metadata: JsonObject, name: string): string {
  const head = text.slice(0, [...text.matchAll(/"sops"\s*:/g)].at(-1)?.index ?? 0);
  const keys = Object.keys(mapAt(tryParseJson(`${head}"":0}`)));
  if (keys.length !== keyCount || keys.some((key) => key.toUpperCase() === 'SOPS'))
    throw refusal(name, 'its "sops" key must be the last, and the only one');
  return `${head}"sops":${stringifyJson(metadata)}}`;
}

export function parseDotenv(text: string): JsonObject {
  const pairs = text.split('\n').flatMap((line) => {
    const [, key, value] = /^(?!#)([^=]*)=(.*)$/s.exec(line) ?? [];
    return key === undefined ? [] : [[key, value]];
  });
  return Object.fromEntries(pairs);
}

const ageField = /^(key_groups__list_\d+__map_)?age__list_\d+__map_(recipient|enc)$/;

/** Here the metadata is flattened into keys that start with `sops_`. */
function fromDotenv(text: string): SopsFile {
  const isKept = (line: string) => {
    const field = /^sops_([^=]*)/.exec(line)?.[1];
    return field === undefined || settings.includes(field) || ageField.test(field);
  };
  const input = renumberGroups(text.split('\n').filter(isKept).join('\n'));
  const document = parseDotenv(input);
  const recipients = Object.keys(document).filter((key) => /^sops_.*_recipient$/.test(key));
  return {
    format: 'dotenv',
    input,
    documents: [document],
    recipients: recipients.flatMap((key) => stringAt(document, key) ?? []),
  };
}

/** A group that had no age key leaves a gap in the list, which sops refuses. */
function renumberGroups(text: string): string {
  const index = /(?<=^sops_key_groups__list_)\d+/gm;
  const kept = [...new Set(text.match(index))];
  return text.replace(index, (old) => String(kept.indexOf(old)));
}
