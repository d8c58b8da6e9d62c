import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compareText } from '@flotilla/core';
import { findPrograms, freePort } from '@flotilla/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import { configMap, hubForTest, root, scratchFolder, start, withRedis } from './harness/index.ts';

const stores = join(root, 'test/fixtures/stores');
const settings = configMap('shop', 'settings');

async function redisWith(commands) {
  const [programs, port] = await Promise.all([findPrograms(['redis-server']), freePort()]);
  const flags = [
    '--bind',
    '127.0.0.1',
    '--port',
    `${port}`,
    '--dir',
    scratchFolder(),
    '--appendonly',
    'yes',
    '--appendfsync',
    'always',
  ];
  const server = await start(programs['redis-server'], flags).printed('Ready to accept');
  onTestFinished(() => server.stop());
  const redisUrl = `redis://127.0.0.1:${port}`;
  await withRedis({ redisUrl }, (redis) => Promise.all(commands.map((command) => redis.call(...command))));
  return redisUrl;
}

const worksOf = (hub) => hub.api.list('/apis/work.karmada.io/v1alpha1/works');
const contents = (works) => Object.fromEntries(works.map(({ metadata, spec }) => [metadata.name, spec.workload]));
const generations = (works) => Object.fromEntries(works.map(({ metadata }) => [metadata.name, metadata.generation]));

async function expectStory(hub, saved) {
  await expect
    .poll(async () => (await hub.client.status()).templates.map(({ placement }) => placement))
    .toEqual(['Deleted', 'Scheduled', 'Scheduled', 'Scheduled']);
  const works = await worksOf(hub);
  expect(contents(works)).toEqual(contents(saved));

  const final = async (cluster) => {
    const { objects } = await hub.client.export({ cluster, includeSecrets: true });
    const { web, settings, login } = Object.fromEntries(objects.map((object) => [object.metadata.name, object]));
    return [web.spec.replicas, web.spec.template.spec.containers[0].image, settings.data.edition, login.data.password];
  };
  expect(await final('canary')).toEqual([2, 'registry.example/web:1', 'second', btoa('made-up')]);
  expect(await final('prod')).toEqual([6, 'mirror.example/web:1', 'first', btoa('made-up')]);
  const { history } = await hub.client.rollout({ ...settings.metadata, action: 'status' });
  expect(history.map(({ state }) => state).sort(compareText)).toEqual(['Complete', 'Progressing']);
  expect((await hub.client.holds()).holds).toMatchObject([{ removals: [{ name: 'retired' }, { name: 'retired' }] }]);
  expect(await hub.api.list('/apis/flotilla.dev/v1alpha1/applications')).toMatchObject([
    { metadata: { name: 'shop' } },
  ]);
  return works;
}

test.each(readdirSync(stores).filter((name) => /^\d/.test(name)))(
  'the store and the backup of version %s open, and no Work changes',
  async (version) => {
    const read = (name) => readFileSync(join(stores, version, name), 'utf8');
    const saved = JSON.parse(read('works.json')).items;
    const commands = read('redis.jsonl').trim().split('\n');
    const asBytes = (_, value) => (value.base64 ? Buffer.from(value.base64, 'base64') : value);
    const redisUrl = await redisWith(commands.map((line) => JSON.parse(line, asBytes)));
    const keyFile = join(scratchFolder({ key: read('hub.key') }), 'key');
    const hub = await hubForTest({ name: 'saved', flags: ['--no-agents', '--redis', redisUrl, '--key-file', keyFile] });
    expect(generations(await expectStory(hub, saved))).toEqual(generations(saved));
    await hub.restart();
    expect((await hub.client.status()).suspensions ?? []).toEqual([]);

    await hub.client.confirmHolds({ all: true });
    await hub.client.restore(read('hub.backup'), { replace: true });
    await hub.client.resume({ all: true });
    await expectStory(hub, saved);
  },
);
