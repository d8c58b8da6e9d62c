import type { ServerResponse } from 'node:http';

/** What all clients together may keep in the hub's memory, in one direction. */
export interface Budget {
  bytes: number;
  /** How long a client may make no progress: usually, and while others need its room. */
  patienceMs: { usual: number; underPressure: number };
}

/** A body or a reply up to this size is not counted, and never waits. The number of connections bounds those. */
export const smallBytes = 64 * 1024;

/** Calls back once the reply has been sent or its client has gone. A reply that waits behind another gets no event of its own. */
export function onceEnded(reply: ServerResponse, listener: () => void): void {
  const { socket } = reply.req;
  if (socket.destroyed) return listener();
  const end = () => {
    reply.off('close', end);
    socket.off('close', end);
    listener();
  };
  reply.on('close', end);
  socket.on('close', end);
}
