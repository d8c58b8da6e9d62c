/** The worker thread that runs users' expressions, so that one which never ends can be terminated. */
import { parentPort } from 'node:worker_threads';
import { loadJq } from 'jq-wasm';
import { evaluateCel } from './cel.ts';
import type { Reply, Task } from './expressions.ts';

const jq = await loadJq();

function findPaths(expression: string, json: string): Reply {
  // A path that this object lacks is not an error: there is just nothing to ignore.
  const isNoPath = 'select(strings | startswith("Invalid path")) | error';
  const { stdout, stderr, exitCode } = jq.raw(json, `[try path(${expression}\n) catch (${isNoPath})]`, ['-c']);
  if (exitCode === 0) return { value: JSON.parse(stdout) };
  const cause = /^jq: error[^:]*(?::\d+\))?: (.*?)(?: at <top-level>.*| with result.*| near attempt.*)?$/m.exec(
    stderr,
  )?.[1];
  return { error: cause ?? 'it failed' };
}

parentPort?.on('message', (task: Task) => {
  try {
    parentPort?.postMessage(
      task.language === 'jq' ? findPaths(task.expression, task.json) : evaluateCel(task.expression, task.object),
    );
  } catch (error) {
    parentPort?.postMessage({ error: error instanceof Error ? error.message : String(error) });
  }
});
parentPort?.postMessage('ready');
