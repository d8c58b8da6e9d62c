import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { CommandGuard } from './command-guard.ts';
import { RedirectFilter } from './redirect-filter.ts';
import { encodeCommand } from './resp-filter.ts';

/** A connection to Redis that is logged in as one cluster's user, and stays so. */
export interface Tunnel {
  /** Carries a client's commands and their replies. When either side ends, it closes both. */
  carry(client: Duplex): Promise<void>;
}

type Command = [name: string, ...args: string[]];

const replyTimeoutMs = 5000;

/** What an agent and BullMQ read of INFO. The rest has the addresses of servers, and counts of other clusters' keys. */
const sharedInfo = /^(redis_version|run_id|role|maxmemory_policy):/;

/**
 * Turns a new socket to Redis into a tunnel, or closes it and throws. All runs on this socket, so that the user is
 * made on the very server that it leads to, and the agent is told that server's ID.
 * @param asHub Logs in as the hub, where Redis asks for that.
 * @param asCluster Makes the cluster's user, and logs in as that.
 */
export async function openTunnel(socket: Socket, asHub: Command[], asCluster: Command[]): Promise<Tunnel> {
  let info: string[];
  try {
    for (const command of asHub) await run(socket, command);
    info = (await send(socket, ['INFO'])).split('\r\n');
    if (info.includes('loading:1') || info.includes('role:slave')) throw new Error('Redis is loading, or is a replica');
    for (const command of asCluster) await run(socket, command);
  } catch (error) {
    socket.destroy();
    throw error;
  }
  const guard = new CommandGuard(info.filter((line) => sharedInfo.test(line)).join('\r\n'));
  const carry = async (client: Duplex) => {
    const ways = [pipeline(client, guard, socket), pipeline(socket, new RedirectFilter(), client)];
    await Promise.race(ways).finally(() => {
      socket.destroy();
      client.destroy();
    });
  };
  return { carry };
}

async function run(socket: Socket, command: Command): Promise<void> {
  const reply = (await send(socket, command)).trim();
  if (reply !== '+OK') throw new Error(`Redis refused ${command[0]}: ${reply}`);
}

/** For a command whose reply is one line or one bulk string. Gives the reply as Redis sent it. */
async function send(socket: Socket, command: Command): Promise<string> {
  socket.write(encodeCommand(...command));
  const signal = AbortSignal.timeout(replyTimeoutMs);
  for (let reply = ''; ;) {
    await once(socket, 'readable', { signal });
    const chunk: unknown = socket.read();
    if (!(chunk instanceof Buffer)) throw new Error('Redis closed the connection');
    reply += chunk.toString('latin1');
    const [header = '', size = -2] = /^\$(\d+)\r\n/.exec(reply) ?? [];
    if (reply.endsWith('\r\n') && reply.length >= header.length + Number(size) + 2) return reply;
  }
}
