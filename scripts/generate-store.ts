/** Saves a store of this version for later ones to open. See test/fixtures/stores/README.md. */
import { execFile } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { mapAt, parseJson, parseYaml, pollFor, stringAt } from '@flotilla/core';
import { Child, findPrograms, freePort, startFleet } from '@flotilla/sandbox';
import { generateKey, HubStore, readKeyFile } from '@flotilla/store';
import manifest from '../package.json' with { type: 'json' };
import { dumpRedis } from './saved-store/dump.ts';
import { dumpMember } from './saved-store/member.ts';

const hubName = 'saved';
const program = fileURLToPath(new URL('../dist/flotilla.js', import.meta.url));
const stores = fileURLToPath(new URL('../test/fixtures/stores', import.meta.url));
const out = join(stores, manifest.version);
if (existsSync(out)) {
  console.error(
    `${out} exists. Raise the version in package.json or, if that version is not released, delete the folder.`,
  );
  process.exit(1);
}
const directory = await mkdtemp(join(tmpdir(), 'flotilla-store-'));
process.on('exit', () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
const dataDir = join(directory, 'hub');
const kubeconfig = join(dataDir, 'admin.kubeconfig');
const [tokenFile, agentFile] = [join(directory, 'ci.kubeconfig'), join(directory, 'agent.yaml')];

async function flotilla(...args: string[]): Promise<string> {
  return (await promisify(execFile)(process.execPath, [program, '--kubeconfig', kubeconfig, ...args])).stdout;
}

function startService(title: string, ...args: string[]): Child {
  const command: [string, ...string[]] = [process.execPath, program, ...args];
  return new Child({ title, command, log: join(directory, `${title}.log`), env: { FLOTILLA_REDIS: undefined } });
}

async function until(text: string, ...args: string[]): Promise<void> {
  if (!(await pollFor(async () => (await flotilla(...args)).includes(text) || undefined, 60_000, 200)))
    throw new Error(`flotilla ${args.join(' ')} never said ${text}`);
}

const status = ['rollout', 'status', 'settings', '-n', 'shop', '--watch=false', '-o', 'json'];

/** What a user sees, by the commands that show it. */
const views = {
  status: ['status'],
  holds: ['holds', 'list'],
  tokens: ['token', 'list'],
  audit: ['audit'],
  rollout: status,
  works: ['get', 'works', '-A'],
  events: ['get', 'events', '-A'],
};

async function runScenario(prodKubeconfig: string): Promise<void> {
  await flotilla('apply', '-f', join(stores, 'story/1-start.yaml'), '--app', 'shop');
  await until('AwaitingApproval', ...status);
  await flotilla('rollout', 'approve', 'settings', '-n', 'shop');
  await flotilla('rollout', 'status', 'settings', '-n', 'shop');
  await flotilla('apply', '-f', join(stores, 'story/2-change.yaml'), '--app', 'shop');
  await until('AwaitingApproval', ...status);
  const { kubectl } = await findPrograms(['kubectl']);
  await promisify(execFile)(kubectl, ['--kubeconfig', prodKubeconfig, 'create', 'configmap', 'taken', '-n', 'shop']);
  await flotilla('apply', '-f', join(stores, 'story/3-others.yaml'), '--app', 'shop');
  await until('Failed', 'status');
  await flotilla('delete', 'configmap/orphan', '-n', 'shop', '--orphan', '--wait');
  await flotilla('token', 'create', 'ci', '--role', 'editor', '-n', 'shop', '--out', tokenFile);
  await flotilla('holds', 'settings', '--objects', '0', '--objects-percent', '0', '--named-deletes');
  await flotilla('delete', 'configmap/retired', '-n', 'shop');
  await until('retired', 'holds', 'list');
}

/** Replaces the push member's address and token. No agent may run afterwards, or it would dial the new address. */
async function anonymizeMembers(redisUrl: string, key: string): Promise<void> {
  const store = await HubStore.open({ redisUrl, key, hubName });
  await store.catalog.transact((draft) => {
    for (const member of draft.all('members').filter(({ access }) => access))
      draft.put('members', { ...member, access: { server: `https://${member.name}.invalid`, token: 'made-up' } });
    for (const status of draft.all('memberStatuses')) draft.put('memberStatuses', { ...status, agent: undefined });
  });
  await store.close();
}

const key = generateKey();
const keyFile = join(directory, 'hub.key');
await writeFile(keyFile, `${key}\n`);
const fleet = await startFleet({ names: ['canary', 'prod'], directory });
const listen = `127.0.0.1:${await freePort()}`;
const [canary = '', prod = ''] = fleet.clusters.map((cluster) => cluster.kubeconfig);
const flags = ['--data-dir', dataDir, '--name', hubName, '--key-file', keyFile, '--listen', listen, '--no-agents'];
const hub = startService('hub', 'hub', ...flags);
await hub.waitUntilReady(async () => existsSync(kubeconfig));
const pushAgent = startService('push', 'agent', '--data-dir', dataDir);
await flotilla('join', 'canary', '--cluster-kubeconfig', canary);
await flotilla('join', 'prod', '--mode', 'pull', '--out', agentFile);
const pullAgent = startService('pull', 'agent', '--config', agentFile, '--cluster-kubeconfig', prod);
await until('2 of 2', 'status');
await runScenario(prod);
const seen: Record<string, unknown> = {};
for (const [name, args] of Object.entries(views)) seen[name] = parseJson(await flotilla(...args, '-o', 'json'));
await Promise.all([pushAgent.stop(), pullAgent.stop()]);

const redisUrl = stringAt(parseJson(await readFile(join(dataDir, 'hub.json'), 'utf8')), 'redisUrl') ?? '';
await anonymizeMembers(redisUrl, await readKeyFile(keyFile));
await mkdir(out);
await writeFile(join(out, 'hub.key'), `${key}\n`);
const save = (name: string, value: unknown) =>
  writeFile(join(out, name), `${JSON.stringify(value, undefined, 1).replaceAll(`@${hostname()}`, '@host')}\n`);
await save('seen.json', seen);
await save('member.json', await dumpMember(fleet.etcdUrl, 'prod'));
const agent = { ...mapAt(parseYaml(await readFile(agentFile, 'utf8'), agentFile)), hub: undefined };
await save('logins.json', { agent, token: /token: (\S+)/.exec(await readFile(tokenFile, 'utf8'))?.[1] });
await flotilla('backup', '--out', join(out, 'hub.backup'));
const lines = (await dumpRedis(redisUrl)).map((command) => `${JSON.stringify(command)}\n`);
await writeFile(join(out, 'redis.jsonl'), lines.join('').replaceAll(`@${hostname()}`, '@host'));
await hub.stop();
await fleet.stop();
console.log(`Saved ${out}`);
