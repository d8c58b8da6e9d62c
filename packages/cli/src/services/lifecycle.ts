import { once } from 'node:events';
import { createServer } from 'node:http';
import { setFlagsFromString } from 'node:v8';
import { Fault, messageOf } from '@flotilla/core';
import { pino, type Logger } from 'pino';

export interface LogFlags {
  logLevel: string;
}

/** Aborts when the process is asked to stop. Further signals are ignored, since npm passes each Ctrl-C on again. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort());
  return stop.signal;
}

export function tuneGarbageCollector(): void {
  // On a machine with memory to spare, V8 would let the heap grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=40');
  // Its helper threads wait for each other, which wastes CPU when the cores are shared.
  setFlagsFromString('--no-parallel-scavenge');
}

/** Keeps a service running until the signal, then stops it and ends the process, whatever a library still holds open. */
export async function runUntil(signal: AbortSignal, service: { stop(): Promise<void> }): Promise<never> {
  tuneGarbageCollector();
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
  await service.stop();
  process.exit(0);
}

/** JSON lines, to a file or to standard error. */
export function createLogger(level: string, file?: string): Logger {
  const formatters = { level: (label: string) => ({ level: label }) };
  // If the log cannot be written, as on a full disk, the service must neither crash nor buffer without limit.
  const destination = pino.destination({ dest: file ?? 2, sync: true, maxLength: 2 ** 24 }).on('error', () => {});
  return pino({ level, base: undefined, formatters, timestamp: pino.stdTimeFunctions.isoTime }, destination);
}

/** Serves the kubelet's probes until the process ends. /healthz always passes, and /readyz while `isReady`. */
export async function serveProbes(address: { host: string; port: number }, isReady: () => boolean): Promise<void> {
  const server = createServer(({ url }, response) => {
    if (url === '/healthz' || (url === '/readyz' && isReady())) response.end('ok');
    else if (url === '/readyz') response.writeHead(503).end('not connected');
    else response.writeHead(404).end();
  });
  await once(server.listen(address).unref(), 'listening').catch((error: unknown) => {
    throw new Fault('BadRequest', `Cannot answer probes: ${messageOf(error)}. Choose another --probe-listen.`);
  });
}
