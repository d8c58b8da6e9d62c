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
