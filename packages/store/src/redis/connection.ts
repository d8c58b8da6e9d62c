import { Socket } from 'node:net';
import { Fault, messageOf } from '@flotilla/core';
import { AbstractConnector, Redis, type RedisOptions } from 'ioredis';
import { gatherWrites } from './gather.ts';

/** Opens a connected socket to Redis. */
export type Dial = () => Promise<Socket>;

export type Options = Omit<RedisOptions, 'replyMapping'>;

type Info = Partial<
  Record<'role' | 'run_id' | 'master_replid2' | 'total_net_repl_input_bytes' | 'cluster_enabled', string>
>;

interface Peer {
  info: Info;
  downReason?: unknown;
}

const tickMs = 250;

function connectorFor(dial: Dial, peer: Peer) {
  return class extends AbstractConnector {
    constructor() {
      super(200);
    }

    /** Never rejects, since ioredis would then stop reconnecting. */
    async connect(): Promise<Socket> {
      this.connecting = true;
      const socket = await dial().catch((error: Error) => {
        this.firstError = error;
        return new Socket().destroy();
      });
      this.stream = socket;
      return this.connecting ? socket : socket.destroy();
    }

    /** See "a former master is not read from" in failover.test.ts. */
    override check(info: Info): boolean {
      peer.info = info;
      if (info.role === 'slave') peer.downReason = 'it is a replica, not the master';
      return info.role !== 'slave';
    }
  };
}

/** A connection to a master. It knows which server that is and, while it is down, why. */
export class Connection extends Redis {
  /** How often it has connected. */
  connects = 0;
  readonly #peer: Peer;

  /** @param silenceMs How long Redis may leave a command unanswered before the connection is dropped. */
  constructor(dial: Dial, options: Options, silenceMs: number) {
    const peer: Peer = { info: {} };
    super({ ...options, Connector: connectorFor(dial, peer) });
    this.#peer = peer;
    this.setMaxListeners(0);
    this.on('error', (error) => (peer.downReason = error));
    this.on('ready', () => (peer.downReason = undefined));
    this.on('connect', () => {
      this.connects++;
      gatherWrites(this.stream);
      this.#dropWhenSilent(this.stream, silenceMs);
    });
  }

  /** Changes when Redis restarts or another server takes its place. */
  get serverId(): string | undefined {
    return this.#peer.info.run_id;
  }

  /** Whether this server was once a replica. undefined if INFO does not say, as behind some proxies. */
  get wasPromoted(): boolean | undefined {
    const { master_replid2: formerId, total_net_repl_input_bytes: received } = this.#peer.info;
    // A master that starts from a snapshot file has a former ID too, but has received nothing.
    return formerId === undefined ? undefined : /[^0]/.test(formerId) && received !== '0';
  }

  /** The server answers, and has yet to say that it is ready. */
  get isLoading(): boolean {
    return this.status === 'connect' && this.stream.bytesRead > 0;
  }

  get isClusterNode(): boolean {
    return this.#peer.info.cluster_enabled === '1';
  }

  get downReason(): string {
    const { downReason = 'the connection was closed' } = this.#peer;
    return downReason instanceof AggregateError ? messageOf(downReason.errors[0]) : messageOf(downReason);
  }

  /** A mistake in the settings, which retrying will not cure. */
  get fault(): Fault | undefined {
    return this.#peer.downReason instanceof Fault ? this.#peer.downReason : undefined;
  }

  /** Counts ticks, not time. ioredis's `socketTimeout` would blame Redis for a long computation in this process. */
  #dropWhenSilent(socket: Socket, silenceMs: number): void {
    let [bytesRead, ticks] = [0, 0];
    const timer = setInterval(() => {
      ticks = this.commandQueue.length > 0 && socket.bytesRead === bytesRead ? ticks + 1 : 0;
      ({ bytesRead } = socket);
      if (ticks * tickMs > silenceMs) socket.destroy(new Error(`it has not answered for ${silenceMs / 1000} s`));
    }, tickMs).unref();
    socket.once('close', () => clearInterval(timer));
  }
}
