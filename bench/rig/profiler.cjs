/** Preloaded into a hub or an agent. At each SIGUSR2 it saves the CPU profile so far, and begins the next. */
const { renameSync, writeFileSync } = require('node:fs');
const { Session } = require('node:inspector');
const { isMainThread } = require('node:worker_threads');

if (isMainThread) {
  const file = `${process.env.BENCH_PROFILE}/${process.pid}`;
  const session = new Session();
  session.connect();
  session.post('Profiler.enable');
  session.post('Profiler.setSamplingInterval', { interval: 4000 });
  session.post('Profiler.start');
  process.on('SIGUSR2', () =>
    session.post('Profiler.stop', (_error, { profile }) => {
      writeFileSync(`${file}.part`, JSON.stringify(profile));
      session.post('Profiler.start');
      renameSync(`${file}.part`, file);
    }),
  );
}
