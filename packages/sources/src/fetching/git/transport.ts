import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SourceError } from '../../source-error.ts';
import type { Address } from '../access/address.ts';
import { asLines, authorizationOf, type Credential } from '../access/credentials.ts';
import { patience } from '../http/connections.ts';
import type { Machine } from '../remote.ts';
import { unreadableKey } from './failures.ts';

/** How git is to reach one address. Secrets are in `env` or in files, never in `args`. */
export interface Transport {
  args: string[];
  env: Record<string, string>;
}

/** @param scratch A private folder, for the files that the programs need. */
export async function transportFor(
  address: Address,
  credential: Partial<Credential>,
  machine: Machine,
  scratch: string,
): Promise<Transport> {
  if (address.scheme === 'file') return { args: [], env: {} };
  return (address.scheme === 'ssh' ? overSsh : overHttp)(address, credential, machine, scratch);
}

/** By these, the hub's operator names the machine's authorities. */
const trustVariables = ['SSL_CERT_FILE', 'SSL_CERT_DIR', 'GIT_SSL_CAINFO'];

const overHttp: typeof transportFor = async (address, credential, machine, scratch) => {
  // git would send the login on to wherever it is redirected, so it follows no redirect itself.
  const settings = ['followRedirects=false', 'lowSpeedLimit=1', `lowSpeedTime=${patience.silenceSeconds}`];
  const args = settings.flatMap((setting) => ['-c', `http.${setting}`]);
  const env: Transport['env'] = {};
  for (const name of trustVariables) if (process.env[name]) env[name] = process.env[name];

  const proxy = machine.proxyFor(new URL(address.url));
  if (proxy) env[`${address.scheme}_proxy`] = proxy;
  const authorization = authorizationOf(credential);
  if (authorization) {
    args.push('--config-env=http.extraHeader=LOGIN_HEADER');
    env.LOGIN_HEADER = `Authorization: ${authorization}`;
  }
  if (credential.caBundle) {
    env.GIT_SSL_CAINFO = join(scratch, 'authorities');
    await writeFile(env.GIT_SSL_CAINFO, credential.caBundle);
  }
  return { args, env };
};

/** With this file, ssh reads nothing of the machine's or the user's own, and trusts no host on first use. */
const sshConfig = `BatchMode yes
StrictHostKeyChecking yes
UserKnownHostsFile known_hosts
GlobalKnownHostsFile /dev/null
UpdateHostKeys no
CheckHostIP no
PreferredAuthentications publickey
IdentityFile key
IdentitiesOnly yes
IdentityAgent none
ConnectTimeout ${patience.connectSeconds}
ServerAliveInterval ${patience.silenceSeconds}
ServerAliveCountMax 1
`;

const overSsh: typeof transportFor = async ({ shown }, { url, knownHosts, sshKey }, machine, scratch) => {
  if (!knownHosts) {
    const advice = "Store the host's line from known_hosts in a credential for this URL.";
    throw new SourceError('UntrustedHost', `No SSH host key is known for ${shown}. ${advice}`);
  }
  if (sshKey && !sshKey.includes('PRIVATE KEY-----')) throw unreadableKey(url);
  await writeFile(join(scratch, 'config'), sshConfig);
  await writeFile(join(scratch, 'known_hosts'), knownHosts);
  if (sshKey) await writeFile(join(scratch, 'key'), asLines(sshKey) ?? '', { mode: 0o600 });
  return {
    args: [],
    env: {
      // git gives this to a shell, so it is a constant.
      GIT_SSH_COMMAND: 'cd "$SSH_FOLDER" && exec "$SSH_PROGRAM" -F config',
      GIT_SSH_VARIANT: 'ssh',
      SSH_FOLDER: scratch,
      SSH_PROGRAM: await machine.findProgram('ssh'),
    },
  };
};
