import { formatPath, isJsonObject, mapAt, stringAt, type Json, type ParsedManifest } from '@flotilla/core';
import { SourceError } from '../source-error.ts';

const marker = 'ENC[AES256_GCM,';
const markerInUtf16 = Buffer.from(marker, 'utf16le');

/** A whole value as SOPS writes it, so that a text which only speaks of SOPS is none. */
const ciphertext = /ENC\[AES256_GCM,data:[\w+/=]+,iv:[\w+/=]{40,},tag:[\w+/=]{24},type:(?!comment)\w+\]/;

/** A quick test, which is true for every file that SOPS has encrypted. */
export function mayBeEncrypted(bytes: Buffer): boolean {
  return bytes.includes(marker) || bytes.includes(markerInUtf16);
}

/** Refuses a rendered object that holds a value of SOPS's, whichever way it came there. */
export function refuseCiphertext(manifest: ParsedManifest): void {
  const { value, file } = manifest;
  const encoded = stringAt(value, 'kind') === 'Secret' ? 'data' : 'binaryData';
  const [key] = Object.entries(mapAt(value, encoded)).find(([, text]) => isEncodedCiphertext(text)) ?? [];
  const path = key === undefined ? pathOfCiphertext(value) : [encoded, key];
  if (!path) return;
  const cause =
    'is encrypted, but does not come from a whole SOPS file that is read as a manifest, a patch, a generator input or a values file';
  throw new SourceError('DecryptionFailed', `${formatPath(path)} ${cause}.`, { file, line: manifest.lineOf(path) });
}

function isEncodedCiphertext(value: Json | undefined): boolean {
  return typeof value === 'string' && ciphertext.test(Buffer.from(value, 'base64').toString('latin1'));
}

function pathOfCiphertext(value: Json | undefined): (string | number)[] | undefined {
  if (typeof value === 'string') return value.includes(marker) && ciphertext.test(value) ? [] : undefined;
  const children = Array.isArray(value) ? value.entries() : isJsonObject(value) ? Object.entries(value) : [];
  for (const [step, child] of children) {
    const path = pathOfCiphertext(child);
    if (path) return [step, ...path];
  }
  return undefined;
}
