/** The thread in which users' expressions run, so that one which does not end can be ended. */
import { parentPort } from 'node:worker_threads';
import { isCelError, parse, run, type CelInput } from '@bufbuild/cel';
import { loadJq } from 'jq-wasm';
import type { Reply, Task } from './expressions.ts';

const jq = await loadJq();

/** CEL tells whole numbers from others, and takes them as bigints. */
function toCel(value: unknown): CelInput {
  if (typeof value === 'number') return Number.isInteger(value) ? BigInt(value) : value;
  if (typeof value === 'string' || typeof value === 'boolean' || typeof value === 'bigint') return value;
  if (Array.isArray(value)) return value.map(toCel);
  if (typeof value !== 'object' || value === null) return null;
  return new Map(Object.entries(value).map(([key, child]) => [key, toCel(child)]));
}

function findPaths(expression: string, json: string): Reply {
  // A field that one object lacks is no error: there is nothing to ignore in it.
  const isNoPath = 'select(strings | startswith("Invalid path")) | error';
  const { stdout, stderr, exitCode } = jq.raw(json, `[try path(${expression}\n) catch (${isNoPath})]`, ['-c']);
  if (exitCode === 0) return { value: JSON.parse(stdout) };
  const cause = /^jq: error[^:]*(?::\d+\))?: (.*?)(?: at <top-level>.*| with result.*| near attempt.*)?$/m.exec(
    stderr,
  )?.[1];
  return { error: cause ?? 'it failed' };
}

function evaluate(expression: string, object: object): Reply {
  parse(expression);
  const self = { status: {}, spec: {}, ...object };
  const variables = Object.entries({ ...self, self }).map(([name, value]) => [name, toCel(value)]);
  const result = run(expression, Object.fromEntries(variables));
  if (isCelError(result)) return { undecided: result.message };
  return typeof result === 'boolean' ? { value: result } : { error: 'it gives neither true nor false' };
}

parentPort?.on('message', (task: Task) => {
  try {
    parentPort?.postMessage(
      task.language === 'jq' ? findPaths(task.expression, task.json) : evaluate(task.expression, task.object),
    );
  } catch (error) {
    parentPort?.postMessage({ error: error instanceof Error ? error.message : String(error) });
  }
});
parentPort?.postMessage('ready');
