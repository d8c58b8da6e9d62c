import type { ServerResponse } from 'node:http';

/** The memory that all clients together may use, either for request bodies or for responses. */
export interface Budget {
  bytes: number;
  /** How long a client may make no progress: usually, and while other clients wait for memory. */
  idleTimeoutMs: { usual: number; underPressure: number };
}

/** A body or a response up to this size is not counted, and never waits. The limit on connections bounds their total. */
export const smallBytes = 64 * 1024;

/** Calls back once the response is sent or the client is gone. A pipelined response gets no event, so the socket is watched too. */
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
