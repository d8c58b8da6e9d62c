/** Passes the reason for skipping the dashboard's tests from a worker to the end of the run, through a file. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const noteIn = (directory) => join(directory, 'no-browser');

export const lacksBrowser = (directory) => existsSync(noteIn(directory));

export const noteNoBrowser = (directory, reason) => writeFileSync(noteIn(directory), reason);

export function reportNoBrowser(directory) {
  if (!lacksBrowser(directory)) return;
  console.log(`${readFileSync(noteIn(directory), 'utf8')}

The dashboard's tests were SKIPPED for want of Chromium. Install it, or set FLOTILLA_CHROMIUM to its path.`);
}
