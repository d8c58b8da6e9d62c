import { fork, type ChildProcess } from 'node:child_process';
import type { AddressInfo } from 'node:net';
import type { JoinRequest } from '@flotilla/core';
import { generate } from 'selfsigned';
import { sum } from '../figures.ts';
import type { MemberAccess } from '../rig/member.ts';
import { total, usageOf, type Usage } from '../rig/usage.ts';
import type { Counts, ServerSetup } from './server.ts';

/** A process may open 20,000 files, and a busy cluster has several connections. */
export const clustersPerProcess = 2500;

/** Answers come in the order of the messages. */
class Server {
  /** Linux shares the cores out by session first, and the hub and each agent have one of their own. */
  readonly process: ChildProcess = fork(new URL('server.ts', import.meta.url), { detached: true });
  readonly #waiting: ((counts: Counts) => void)[] = [];

  start(setup: ServerSetup): Promise<AddressInfo[]> {
    this.process.on('exit', () => {
      if (!this.process.killed) throw new Error('A process of the simulated members has ended');
    });
    this.process.on('message', (counts: Counts) => this.#waiting.shift()?.(counts)).send(setup);
    return new Promise((resolve) => this.process.once('message', resolve));
  }

  counts(): Promise<Counts> {
    this.process.send('counts');
    return new Promise((resolve) => this.#waiting.push(resolve));
  }
}

/** Any number of simulated members, in processes of their own. */
export class SimulatedMembers {
  private constructor(
    private readonly servers: Server[],
    private readonly ports: number[][],
    private readonly certificate: string,
  ) {}

  static async start({ name, server, certificateAuthority, token }: MemberAccess, processes: number) {
    const altNames = [{ type: 7, ip: '127.0.0.1' } as const];
    const { cert, private: key } = await generate([{ name: 'commonName', value: 'simulated' }], {
      keyType: 'ec',
      algorithm: 'sha256',
      extensions: [{ name: 'subjectAltName', altNames }],
    });
    const setup = { cert, key, model: { name, server, certificateAuthority, token } };
    const servers = Array.from({ length: processes }, () => new Server());
    const ports = await Promise.all(servers.map(async (one) => (await one.start(setup)).map(({ port }) => port)));
    return new SimulatedMembers(servers, ports, cert);
  }

  joinRequest(index: number, name = `cluster-${String(index).padStart(4, '0')}`): JoinRequest {
    const ports = this.ports[index % this.ports.length] ?? [];
    const server = `https://127.0.0.1:${ports[Math.floor(index / this.ports.length) % ports.length]}/${name}`;
    const token = `header.${Buffer.from(JSON.stringify({ sub: name })).toString('base64url')}.signature`;
    return { name, clusterUid: name, access: { server, certificateAuthority: this.certificate, token } };
  }

  async counts(): Promise<Counts> {
    const all = await Promise.all(this.servers.map((server) => server.counts()));
    const of = (count: keyof Counts) => all.map((counts) => counts[count]);
    return { writes: sum(of('writes')), changes: sum(of('changes')), changedAt: Math.max(...of('changedAt')) };
  }

  usage(): Usage {
    return total(this.servers.map(({ process }) => usageOf(process.pid)));
  }

  stop(): void {
    for (const { process } of this.servers) process.kill('SIGKILL');
  }
}
