import { mkdtemp, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Child } from '../processes/child.ts';
import { freePort, loopback } from '../processes/free-port.ts';
import { findPrograms } from '../programs/find-programs.ts';
import { runIn, writeFiles } from './tools.ts';

export interface SshServer {
  /** Such as `ssh://git@127.0.0.1:20000`. A repository is at `URL/~/NAME.git`, or at its absolute path. */
  url: string;
  port: number;
  /** The private key that the user `git` signs in with. */
  sshKey: string;
  knownHosts: string;
  stop(): Promise<void>;
}

/** Runs OpenSSH's sshd with one user, `git`, whose home is the folder. It may be the folder of a git server. */
export async function startSshServer(home: string): Promise<SshServer> {
  const { sshd, git, 'nss_wrapper.pl': nssWrapper } = await findPrograms(['sshd', 'git', 'nss_wrapper.pl']);
  const port = await freePort();
  const folder = await mkdtemp(join(home, '.sshd-'));
  const read = (name: string) => readFile(join(folder, name), 'utf8');
  for (const key of ['host', 'user']) await runIn(folder, 'ssh-keygen', ['-t', 'ed25519', '-N', '', '-f', key]);

  // As root, sshd needs a system user and a system folder. In a user namespace of its own, it is not root.
  const ownId = process.getuid?.();
  const id = ownId || 1000;
  const withoutRoot = ownId ? [] : ['unshare', '--user', `--map-user=${id}`, `--map-group=${id}`];
  await writeFiles(folder, {
    passwd: `git:x:${id}:${id}::${home}:/bin/sh\n`,
    group: `git:x:${id}:\n`,
    config: `ListenAddress ${loopback}:${port}
      HostKey "${folder}/host"
      AuthorizedKeysFile "${folder}/user.pub"
      AuthenticationMethods publickey
      AcceptEnv GIT_PROTOCOL
      SetEnv "PATH=${dirname(git)}:/usr/bin:/bin"
      DisableForwarding yes
      StrictModes no
      PidFile none\n`,
  });
  const child = new Child({
    title: 'sshd',
    command: [...withoutRoot, sshd, '-D', '-e', '-f', join(folder, 'config')],
    log: join(folder, 'log'),
    // This library makes sshd read its users from our files, so the machine needs no account.
    env: {
      LD_PRELOAD: 'libnss_wrapper.so',
      LD_LIBRARY_PATH: join(nssWrapper, '../../lib'),
      NSS_WRAPPER_PASSWD: join(folder, 'passwd'),
      NSS_WRAPPER_GROUP: join(folder, 'group'),
    },
  });
  await child.waitUntilReady(async () => (await read('log')).includes('Server listening'));
  return {
    url: `ssh://git@${loopback}:${port}`,
    port,
    sshKey: await read('user'),
    knownHosts: `[${loopback}]:${port} ${await read('host.pub')}`,
    stop: () => child.stop(),
  };
}
