import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { messageOf, stringifyJson, type FieldPath, type JsonObject } from '@flotilla/core';
import { z } from 'zod';
import { nameOf, namespaceOf } from '../member/metadata.ts';
import type { CelResult } from './cel.ts';
import { RecentTimeouts } from './recent-timeouts.ts';

export type Task =
  { language: 'jq'; expression: string; json: string } | { language: 'CEL'; expression: string; object: object };

export type Reply = CelResult | { value: unknown } | { error: string };

/** A user's expression failed. The message names the expression, and quotes nothing from the object. */
export class ExpressionError extends Error {
  constructor(
    { language, expression }: Task,
    readonly reason: string,
  ) {
    super(`The ${language} expression ${JSON.stringify(expression)} failed: ${reason}`);
  }
}

const limitMs = 1000;
export const givesNoText = 'it gives no text';
export const tooSlow = `it took longer than ${limitMs / 1000} s`;

let worker: Promise<Worker> | undefined;
let lastTask: Promise<unknown> = Promise.resolve();
const timeouts = new RecentTimeouts();

async function startWorker(): Promise<Worker> {
  // The bundle puts worker.ts beside its chunks under this name.
  const started = new Worker(new URL('./expression-worker.mjs', import.meta.url), {
    env: {},
    resourceLimits: { maxOldGenerationSizeMb: 256 },
  });
  await once(started, 'message');
  started.on('error', () => {}).unref();
  return started;
}

async function runInWorker(task: Task, objectId: string): Promise<Reply> {
  if (timeouts.isBlocked(task.expression, objectId, Date.now())) return { error: tooSlow };
  const timeout = new AbortController();
  let timer;
  try {
    const running = await (worker ??= startWorker());
    running.postMessage(task);
    // setImmediate lets a reply that arrived while this thread was busy be read before the timeout fires.
    timer = setTimeout(() => setImmediate(() => timeout.abort()), limitMs);
    const [reply]: Reply[] = await once(running, 'message', { signal: timeout.signal });
    return reply ?? { error: 'it gave no answer' };
  } catch (error) {
    void worker?.then((old) => old.terminate()).catch(() => {});
    worker = undefined;
    timeouts.record(task.expression, objectId, Date.now());
    return { error: timeout.signal.aborted ? tooSlow : messageOf(error) };
  } finally {
    clearTimeout(timer);
  }
}

async function perform(task: Task, object: JsonObject): Promise<Exclude<Reply, { error: string }>> {
  const objectId = JSON.stringify([object.kind, namespaceOf(object), nameOf(object)]);
  const turn = lastTask.then(() => runInWorker(task, objectId));
  lastTask = turn;
  const reply = await turn;
  if ('error' in reply) throw new ExpressionError(task, reply.error);
  return reply;
}

const pathsSchema = z.object({ value: z.array(z.array(z.union([z.string(), z.int()]))) });

export async function jqPaths(expression: string, object: JsonObject): Promise<FieldPath[]> {
  const task = { language: 'jq', expression, json: stringifyJson(object) } as const;
  const paths = pathsSchema.safeParse(await perform(task, object));
  if (!paths.success) throw new ExpressionError(task, 'it must pick out fields or items, not slices');
  return paths.data.value;
}

/** Evaluates a CEL condition on an object. `undecided` says which missing field prevented an answer. */
export async function celVerdict(expression: string, object: JsonObject): Promise<boolean | { undecided: string }> {
  const task = { language: 'CEL', expression, object } as const;
  const reply = await perform(task, object);
  if ('undecided' in reply) return reply;
  if (typeof reply.value !== 'boolean') throw new ExpressionError(task, 'it gives neither true nor false');
  return reply.value;
}

export async function celText(expression: string, object: JsonObject): Promise<string | { undecided: string }> {
  const reply = await perform({ language: 'CEL', expression, object }, object);
  if ('undecided' in reply) return reply;
  return typeof reply.value === 'string' ? reply.value : { undecided: givesNoText };
}
