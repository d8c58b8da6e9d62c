import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Child } from '../processes/child.ts';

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

/** Unpacks packages under `prefix`, with the dependencies that this system lacks, and makes an empty `bin` there. */
export async function unpackDebianPackages(names: string[], prefix: string, log: string): Promise<void> {
  const run = (...command: string[]) =>
    new Child({ title: command.slice(0, 2).join(' '), command, log }).waitForSuccess();
  const apt = join(prefix, 'apt');
  const [archives, config] = [join(apt, 'archives'), join(apt, 'apt.conf')];
  for (const folder of [join(apt, 'lists/partial'), join(archives, 'partial'), join(prefix, 'bin')])
    await mkdir(folder, { recursive: true });
  await writeFile(config, aptConfig(apt));

  await run('apt-get', 'update', '-c', config);
  const downloadOnly = ['--download-only', '--yes', '--no-install-recommends'];
  await run('apt-get', 'install', '-c', config, ...downloadOnly, '--reinstall', ...names);
  const packages = (await readdir(archives)).filter((name) => name.endsWith('.deb'));
  for (const name of packages) await run('dpkg-deb', '--extract', join(archives, name), prefix);
  await rm(apt, { recursive: true });
}
