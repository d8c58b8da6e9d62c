import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { startAgent } from '@flotilla/agent';
import { dnsLabel, Fault, parseAs } from '@flotilla/core';
import { startDispatch, startScheduler } from '@flotilla/scheduler';
import { describeRedis, HubStore } from '@flotilla/store';
import type { Logger } from 'pino';
import { serveApi } from './api/server.ts';
import { createAuthority, issueCertificate } from './data-folder/certificates.ts';
import { DataFolder, type Settings } from './data-folder/data-folder.ts';
import { OwnRedis } from './data-folder/own-redis.ts';
import { startCollector } from './status/collector.ts';

export interface HubOptions {
  dataDir: string;
  /** Owns the objects on members. Defaults to the name that the folder last ran under, else `flotilla`. */
  name?: string;
  host: string;
  /** 0 takes any free port. */
  port: number;
  /** Where clients reach the hub, if not where it listens. */
  publicUrl?: URL;
  /** A Redis to use, or how to find the program with which to run one. */
  redis: { url: string } | { findProgram: () => Promise<string> };
  keyFile?: string;
  /** Serve the clusters from this process too. */
  agents: boolean;
  log: Logger;
}

export interface Hub {
  url: string;
  kubeconfig: string;
  stop(): Promise<void>;
}

/** Starts a hub's parts in order, and stops them in reverse. */
export async function startHub(options: HubOptions): Promise<Hub> {
  const { host, publicUrl, log } = options;
  const parts: { stop(): Promise<void> }[] = [];
  const stop = async () => {
    for (const part of parts.splice(0).reverse()) await part.stop();
  };
  let started = false;

  const redisUrlFor = async ({ redisFolder }: DataFolder, last: Settings | undefined) => {
    if ('url' in options.redis) return options.redis.url;
    if (last?.externalRedis) {
      throw new Fault(
        'BadRequest',
        `This hub last ran on ${describeRedis(last.redisUrl)}. Pass --redis again or, to start on an empty Redis of its own, delete hub.json in its data folder.`,
      );
    }
    const redis = await OwnRedis.start(redisFolder, options.redis.findProgram, log);
    parts.push({ stop: () => redis.stop(started) });
    return redis.url;
  };

  try {
    const folder = new DataFolder(options.dataDir);
    const last = await folder.settings();
    const name = parseAs(dnsLabel(54), options.name ?? last?.name ?? 'flotilla', "The hub's name");
    const keyFile = options.keyFile === undefined ? last?.keyFile : resolve(options.keyFile);
    const storeOptions = { key: await folder.hubKey(keyFile), redisUrl: await redisUrlFor(folder, last) };
    const store = await HubStore.open({ ...storeOptions, hubName: name });
    parts.push({ stop: () => store.close() });
    if (store.durabilityWarning) log.warn(store.durabilityWarning);

    const localHost = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
    const publicHosts = publicUrl ? [publicUrl.hostname.replace(/^\[|\]$/g, '')] : [];
    const hosts = ['localhost', '127.0.0.1', localHost, hostname(), ...publicHosts];
    const certificate = await issueCertificate(await folder.authority(createAuthority), hosts);
    const token = await folder.adminToken();
    const api = await serveApi({ store, certificate, adminToken: token, host, port: options.port, log });

    parts.push(startScheduler(store.catalog, log), startDispatch(store, log), api);
    parts.push(await startCollector(store, log));
    if (options.agents) {
      // The same ID after a restart, so that the hub takes its clusters back without waiting for their leases.
      parts.push(await startAgent({ ...storeOptions, id: `hub@${hostname()}:${api.port}`, clusters: [], log }));
    }

    const url =
      publicUrl?.href.replace(/\/$/, '') ?? `https://${isIPv6(localHost) ? `[${localHost}]` : localHost}:${api.port}`;
    await folder.saveSettings({
      name,
      redisUrl: storeOptions.redisUrl,
      externalRedis: 'url' in options.redis,
      keyFile,
    });
    await folder.saveKubeconfig({ name, server: url, authority: certificate.authority, token });
    started = true;
    return { url, kubeconfig: folder.kubeconfig, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
