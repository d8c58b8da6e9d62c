import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findPrograms, freePort } from '@flotilla/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import { configMap, members, root, scratchFolder, start, startFlotilla, uniqueName } from './harness/index.ts';

const programs = await findPrograms(['docker-compose', 'redis-server', 'redis-cli']);
const config = await start(programs['docker-compose'], ['config', '--format', 'json']).ended;
if (config.code !== 0) throw new Error(config.stderr);
const { redis, hub, agent } = JSON.parse(config.stdout).services;
const entrypoint = JSON.parse(/^ENTRYPOINT (.*)$/m.exec(readFileSync(join(root, 'Dockerfile'), 'utf8'))[1]);

/** Runs a service's command lines as plain processes, with a folder for each volume and a loopback port for each port. */
async function withoutContainers() {
  const folders = { redis: scratchFolder(), hub: scratchFolder() };
  const ports = { 6379: await freePort(), 7443: await freePort() };

  return (service, [program, ...args], stdin) => {
    const [{ source, target }] = service.volumes;
    const localize = (word) =>
      word
        .replace(/^0\.0\.0\.0|^redis$|(?<=\/\/)redis(?=:)/, '127.0.0.1')
        .replace(/\b(6379|7443)$/, (port) => ports[port])
        .replace(new RegExp(`^${target}`), folders[source]);
    const env = Object.fromEntries(
      Object.entries(service.environment ?? {}).map(([name, value]) => [name, localize(value)]),
    );
    const running =
      program === 'flotilla'
        ? startFlotilla(args.map(localize), { env, stdin })
        : start(programs[program], args.map(localize), { env, stdin });
    onTestFinished(() => running.stop());
    return running;
  };
}

test('only the hub is published, and only on loopback', () => {
  expect(hub.ports).toMatchObject([{ host_ip: '127.0.0.1', published: '7443', target: 7443 }]);
  expect(redis.ports).toBeUndefined();
  expect(agent.ports).toBeUndefined();
});

test("agents can be scaled, start after the hub is healthy, and cannot write to the hub's volume", () => {
  expect(agent.container_name).toBeUndefined();
  expect(agent.depends_on).toMatchObject({ hub: { condition: 'service_healthy' } });
  expect(agent.volumes).toMatchObject([{ source: hub.volumes[0].source, read_only: true }]);
});

test('its command lines give a durable Redis, a hub, and two agents that propagate an object', async () => {
  const run = await withoutContainers();
  const health = async (service) => (await run(service, service.healthcheck.test.slice(1)).ended).code;
  const flotilla = async (args, stdin) => {
    const { code, stdout, stderr } = await run(hub, ['flotilla', ...args], stdin).ended;
    expect(code, stderr).toBe(0);
    return stdout;
  };

  expect(await health(redis)).not.toBe(0);
  run(redis, redis.command);
  await expect.poll(() => health(redis)).toBe(0);
  const wanted = { appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction' };
  const query = ['redis-cli', '-h', 'redis', '-p', '6379', '--json', 'config', 'get', ...Object.keys(wanted)];
  expect(JSON.parse((await run(redis, query).ended).stdout)).toEqual(wanted);

  expect(await health(hub)).not.toBe(0);
  const hubProcess = run(hub, [...entrypoint, ...hub.command]);
  await expect.poll(() => health(hub)).toBe(0);
  const agents = [1, 2].map(() => run(agent, [...entrypoint, ...agent.command]));
  await Promise.all(agents.map((running) => running.printed('is running')));

  // The hub has the default name, so it takes the shared clusters over from any earlier hub of that name.
  const clusters = members.slice(0, 2);
  for (const { name, kubeconfig } of clusters)
    await flotilla(['join', name, '--cluster-kubeconfig', kubeconfig, '--take-over']);
  const object = configMap(uniqueName(), 'settings');
  await flotilla(['apply', '-f', '-', '--app', 'compose', '--to', 'all', '--wait'], JSON.stringify(object));

  for (const cluster of clusters) expect((await cluster.get(object)).data).toEqual(object.data);
  for (const running of agents) await expect.poll(() => running.stderr).toContain('Serving the cluster');
  expect(hubProcess.stderr).not.toContain('Serving the cluster');
  for (const { name } of clusters) await flotilla(['unjoin', name]);
});
