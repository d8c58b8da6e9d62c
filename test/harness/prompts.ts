import { root, start } from './processes.ts';

/** Runs the command on a terminal until it prompts. Returns a function that answers and waits for the exit. */
export async function prompted(hub, args) {
  const command = [process.execPath, `${root}dist/flotilla.js`, ...args].map((word) => `'${word}'`).join(' ');
  const running = start('sh', ['-c', 'exec script --quiet --return --command "$0" /dev/null <&3', command], {
    env: { FLOTILLA_KUBECONFIG: hub.kubeconfig },
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  await running.printed('Go ahead? [y/N]');
  return (answer) => {
    running.child.stdio[3].end(`${answer}\n`);
    return running.ended;
  };
}
