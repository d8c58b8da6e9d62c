/** Writes docs/commands.md from the command's declarations. A test fails while the two differ. */
import { writeFile } from 'node:fs/promises';
import { buildProgram } from '../packages/cli/src/program.ts';
import { commandReference } from './docs/command-reference.ts';

await writeFile(new URL('../docs/commands.md', import.meta.url), commandReference(buildProgram()));
