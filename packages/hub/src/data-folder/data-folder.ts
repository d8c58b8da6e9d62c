import { createHash, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Fault, formatYaml, messageOf, parseJson, stringifyJson } from '@flotilla/core';
import { generateKey, type StoreOptions } from '@flotilla/store';
import { z } from 'zod';
import { readIfPresent, readOrCreate, writePrivate } from './files.ts';

const settingsSchema = z.object({
  name: z.string(),
  redisUrl: z.string(),
  externalRedis: z.boolean().optional(),
  keyFile: z.string().optional(),
});

/** How the hub last ran. */
export type Settings = z.infer<typeof settingsSchema>;

const shortestKey = 32;

/** The files that a hub keeps, and that agents beside it read. */
export class DataFolder {
  readonly path: string;

  constructor(path: string) {
    this.path = resolve(path);
  }

  get kubeconfig(): string {
    return join(this.path, 'admin.kubeconfig');
  }

  get redisFolder(): string {
    return join(this.path, 'redis');
  }

  async settings(): Promise<Settings | undefined> {
    const file = this.#file('hub.json');
    const text = await readIfPresent(file);
    try {
      return text === undefined ? undefined : settingsSchema.parse(parseJson(text));
    } catch {
      throw new Fault(
        'BadRequest',
        `${file} is damaged. Delete it, and start the hub with the --name, --key-file and --redis that it had.`,
      );
    }
  }

  saveSettings(settings: Settings): Promise<void> {
    return writePrivate(this.#file('hub.json'), `${stringifyJson(settings, 2)}\n`);
  }

  /** The folder's own key, made on first use, or the one in the user's file. */
  async hubKey(keyFile: string | undefined): Promise<string> {
    if (!keyFile) await readOrCreate(this.#file('hub.key'), generateKey);
    return this.#readKey(keyFile);
  }

  adminToken(): Promise<string> {
    return readOrCreate(this.#file('admin.token'), () => randomBytes(32).toString('base64url'));
  }

  authority(create: () => Promise<string>): Promise<string> {
    return readOrCreate(this.#file('ca.pem'), create);
  }

  saveKubeconfig(hub: { name: string; server: string; authority: string; token: string }): Promise<void> {
    const { name, server, token } = hub;
    const cluster = { server, 'certificate-authority-data': Buffer.from(hub.authority).toString('base64') };
    return writePrivate(
      this.kubeconfig,
      formatYaml({
        apiVersion: 'v1',
        kind: 'Config',
        'current-context': name,
        clusters: [{ name, cluster }],
        users: [{ name: `${name}-admin`, user: { token } }],
        contexts: [{ name, context: { cluster: name, user: `${name}-admin` } }],
      }),
    );
  }

  /** What an agent needs. It writes nothing here. */
  async storeOptions(): Promise<StoreOptions> {
    const settings = await this.settings();
    if (!settings)
      throw new Fault('NotFound', `No hub has run in ${this.path}. Start flotilla hub first, or pass its --data-dir.`);
    return { redisUrl: settings.redisUrl, key: await this.#readKey(settings.keyFile) };
  }

  /** Any long random secret serves, in whatever encoding, since the key is its hash. */
  async #readKey(file = this.#file('hub.key')): Promise<string> {
    const advice = 'Make one with: openssl rand -base64 32';
    const secret = await readFile(file, 'latin1').catch((error: unknown) => {
      throw new Fault('NotFound', `Cannot read the key: ${messageOf(error)}. ${advice}`);
    });
    if (secret.trim().length < shortestKey)
      throw new Fault('BadRequest', `The key in ${file} is shorter than ${shortestKey} bytes. ${advice}`);
    return createHash('sha256').update(secret.trim(), 'latin1').digest('base64');
  }

  #file(name: string): string {
    return join(this.path, name);
  }
}
