import { createHash } from 'node:crypto';
import { access, chmod, constants, open, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Fault, messageOf, readText } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import { keysOf, type KeyRing } from '../codec.ts';

/** A file that begins with this has a key on each line. Any other file is one secret, line breaks included. */
const heading = '# flotilla keys';
const hashedLine = /^sha256:([A-Za-z0-9+/]{43}=)$/;
const shortestSecret = 32;
const advice = 'Make one with: openssl rand -base64 32';

/** An ASCII secret is the same in any encoding and with any line endings. Any other secret is taken byte for byte. */
function secretIn(bytes: Buffer, file: string): string {
  try {
    const text = readText(bytes, file);
    if (/^[ -~\t\r\n]*$/.test(text)) return text.replaceAll('\r\n', '\n');
  } catch {
    // Random bytes are seldom text.
  }
  return bytes.toString('latin1');
}

/** Any long random secret serves, in whatever encoding, since the key is its hash. */
export async function readKeyFile(file: string): Promise<KeyRing> {
  const content = await readFile(file).catch((error: unknown) => {
    throw new Fault('NotFound', `Cannot read the key: ${messageOf(error)}. ${advice}`);
  });
  const keyOf = (secret: string) => {
    if (secret.length >= shortestSecret) return createHash('sha256').update(secret, 'latin1').digest('base64');
    throw new Fault('BadRequest', `The key in ${file} is shorter than ${shortestSecret} bytes. ${advice}`);
  };
  const text = secretIn(content, file).trim();
  if (!text.startsWith(heading)) return keyOf(text);
  const lines = text.split(/\s*\n\s*/).filter((line) => !line.startsWith('#'));
  if (lines.length === 0) throw new Fault('BadRequest', `There is no key in ${file}. ${advice}`);
  return lines.map((line) => hashedLine.exec(line)?.[1] ?? keyOf(line)).join(' ');
}

/** Adds a key ahead of the others. A crash leaves the old file or the whole new one. A read-only file is refused. */
export async function addToKeyFile(file: string, key: string): Promise<void> {
  const keys = new Set([key, ...keysOf(await readKeyFile(file))]);
  const lines = [
    `${heading}, newest first. The older ones open earlier backups.`,
    ...[...keys].map((one) => `sha256:${one}`),
  ];
  try {
    await replace(await realpath(file), `${lines.join('\n')}\n`);
  } catch (error) {
    throw new Fault('Forbidden', `Cannot add a key to ${file}: ${messageOf(error)}`);
  }
}

async function replace(file: string, text: string): Promise<void> {
  await access(file, constants.W_OK);
  const temporary = `${file}.${uuid()}.tmp`;
  try {
    await writeFile(temporary, text, { mode: 0o600, flush: true });
    await chmod(temporary, (await stat(file)).mode);
    await rename(temporary, file);
  } finally {
    await rm(temporary, { force: true });
  }
  // Until the folder is synced, a power cut can undo the rename.
  const folder = await open(dirname(file));
  await folder.sync().finally(() => folder.close());
}
