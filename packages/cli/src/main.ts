import { buildProgram } from './program.ts';

// `flotilla get ... | head` closes the pipe early, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? process.exitCode : 1),
);

try {
  await buildProgram().parseAsync();
} catch (error) {
  const { messageOf } = await import('@flotilla/core');
  const { complain } = await import('./output/print.ts');
  complain(`error: ${process.env.FLOTILLA_DEBUG && error instanceof Error ? error.stack : messageOf(error)}`);
  process.exitCode = 1;
}
