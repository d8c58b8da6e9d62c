import { connect, type ClientFlags } from '../connection/connect.ts';
import { certificateNote, openInBrowser } from '../dashboard.ts';
import { printStderr, printResult } from '../output/print.ts';

export async function run(flags: ClientFlags & { open: boolean }): Promise<void> {
  const { client } = await connect(flags);
  const { url, expiresAt } = await client.dashboard.link();
  const opened = flags.open && (await openInBrowser(url));
  printResult(flags, { url, expiresAt, opened }, () => [url]);
  if (flags.output === 'json') return;
  printStderr(`${opened ? 'Opening this link' : 'Open this link'} in your browser. It works once, until ${expiresAt}.`);
  printStderr(certificateNote);
}
