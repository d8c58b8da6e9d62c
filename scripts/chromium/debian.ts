import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Child } from '@flotilla/sandbox';

/** Keeps apt's lists and downloads in `folder` and runs none of the system's hooks, so it needs no root. */
const aptConfig = (folder: string) => `
Dir::State::Lists "${folder}/lists";
Dir::Cache "${folder}";
Dir::Log "${folder}";
Debug::NoLocking "true";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
`;

/** The system's fonts, if it has any, and those that came with the browser. */
const fontConfig = `<fontconfig>
  <cachedir prefix="relative">font-cache</cachedir>
  <include ignore_missing="yes">/etc/fonts/fonts.conf</include>
  <dir prefix="relative">usr/share/fonts</dir>
</fontconfig>
`;

const launcher = `#!/bin/sh
root=$(dirname "$(dirname "$0")")
for folder in "$root"/lib/*-linux-gnu "$root"/usr/lib/*-linux-gnu "$root"/usr/lib/*-linux-gnu/pulseaudio; do
  export LD_LIBRARY_PATH="$folder\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
FONTCONFIG_FILE="$root/fonts.conf" exec "$root/usr/lib/chromium/chromium-headless-shell" "$@"
`;

/** Unpacks Debian's headless Chromium under `prefix`, with the libraries that this system lacks. It installs nothing. */
export async function unpackFromDebian(prefix: string, log: string): Promise<void> {
  const run = (...command: string[]) =>
    new Child({ title: command.slice(0, 2).join(' '), command, log }).waitForSuccess();
  const apt = join(prefix, 'apt');
  const [archives, config] = [join(apt, 'archives'), join(apt, 'apt.conf')];
  for (const folder of [join(apt, 'lists/partial'), join(archives, 'partial'), join(prefix, 'bin')])
    await mkdir(folder, { recursive: true });
  await writeFile(config, aptConfig(apt));

  await run('apt-get', 'update', '-c', config);
  const downloadOnly = ['--download-only', '--yes', '--no-install-recommends'];
  // The browser looks for its data files beside itself, so a system's own copy of chromium-common is of no use.
  await run(
    'apt-get',
    'install',
    '-c',
    config,
    ...downloadOnly,
    '--reinstall',
    'chromium-headless-shell',
    'chromium-common',
  );
  const packages = (await readdir(archives)).filter((name) => name.endsWith('.deb'));
  for (const name of packages) await run('dpkg-deb', '--extract', join(archives, name), prefix);
  await rm(apt, { recursive: true });

  await writeFile(join(prefix, 'fonts.conf'), fontConfig);
  await writeFile(join(prefix, 'bin/chromium'), launcher, { mode: 0o755 });
}
