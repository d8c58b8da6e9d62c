import type { Socket } from 'node:net';

/** Sends the commands of one tick in one write, so that they share one wake-up of Redis and one sync of its disk. */
export function gatherWrites(socket: Socket): void {
  const write = socket.write.bind(socket);
  socket.write = (data: string | Uint8Array) => {
    if (!socket.writableCorked) {
      socket.cork();
      setImmediate(() => socket.uncork());
    }
    return write(data);
  };
}

/**
 * Resolves once calls that await only settled promises, as BullMQ's do, have sent their commands. A command that is sent
 * then follows theirs in the same write.
 */
export async function afterPendingCommands(): Promise<void> {
  await Promise.resolve();
  await new Promise((resolve) => process.nextTick(resolve));
}
