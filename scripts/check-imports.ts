/** Fails if a package imports what it may not. Run from the root; the rules are in imports/rules.ts. */
import { findViolations } from './imports/violations.ts';

for (const violation of findViolations(process.cwd())) {
  console.error(violation);
  process.exitCode = 1;
}
