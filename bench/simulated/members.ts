import { fork, type ChildProcess } from 'node:child_process';
import type { JoinRequest } from '@flotilla/core';
import { freePort } from '@flotilla/sandbox';
import { generate } from 'selfsigned';
import { sum } from '../figures.ts';
import type { MemberAccess } from '../rig/member.ts';
import { total, usageOf, type Usage } from '../rig/usage.ts';
import type { Counts, ServerSetup } from './server.ts';

/** A cluster has up to about 15 connections. This keeps a server within 20,000 open files, and one port's 28,000 peers. */
export const clustersPerProcess = 1250;

/** Answers come in the order of the messages. */
class Server {
  readonly process: ChildProcess = fork(new URL('server.ts', import.meta.url));
  readonly #waiting: ((counts: Counts) => void)[] = [];

  constructor(readonly port: number) {
    this.process.on('message', (counts: Counts) => this.#waiting.shift()?.(counts));
    this.process.on('exit', () => {
      if (!this.process.killed) throw new Error('A process of the simulated members has ended');
    });
  }

  ask(message: ServerSetup | 'counts'): Promise<Counts> {
    this.process.send(message);
    return new Promise((resolve) => this.#waiting.push(resolve));
  }
}

/** Any number of simulated members, in processes of their own. */
export class SimulatedMembers {
  private constructor(
    private readonly servers: Server[],
    private readonly certificate: string,
  ) {}

  static async start({ name, server, certificateAuthority, token }: MemberAccess, clusters: number) {
    const altNames = [{ type: 7, ip: '127.0.0.1' } as const];
    const { cert, private: key } = await generate([{ name: 'commonName', value: 'simulated' }], {
      keyType: 'ec',
      algorithm: 'sha256',
      extensions: [{ name: 'subjectAltName', altNames }],
    });
    const start = async () => {
      const started = new Server(await freePort());
      await started.ask({ port: started.port, cert, key, model: { name, server, certificateAuthority, token } });
      return started;
    };
    const servers = await Promise.all(Array.from({ length: Math.ceil(clusters / clustersPerProcess) }, start));
    return new SimulatedMembers(servers, cert);
  }

  joinRequest(index: number, name = `cluster-${String(index).padStart(4, '0')}`): JoinRequest {
    const server = `https://127.0.0.1:${this.servers[index % this.servers.length]?.port}/${name}`;
    return { name, clusterUid: name, access: { server, certificateAuthority: this.certificate, token: name } };
  }

  async counts(): Promise<Counts> {
    const all = await Promise.all(this.servers.map((server) => server.ask('counts')));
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
