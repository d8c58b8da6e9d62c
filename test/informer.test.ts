import { CoreV1Api, KubeConfig, makeInformer } from '@kubernetes/client-node';
import { request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { configMap, hubForFile, secret, uniqueName } from './harness/index.ts';

const hub = await hubForFile();

/** With the restart on an error that the library's own example has. */
async function informerOf(namespace) {
  const config = new KubeConfig();
  config.loadFromFile(hub.kubeconfig);
  const api = config.makeApiClient(CoreV1Api);
  const seen = { events: [], lists: 0 };
  const informer = makeInformer(config, `/api/v1/namespaces/${namespace}/configmaps`, async () => {
    const list = await api.listNamespacedConfigMap({ namespace });
    seen.lists++;
    return list;
  });
  for (const verb of ['add', 'update', 'delete'])
    informer.on(verb, ({ metadata, data }) => seen.events.push(`${verb} ${metadata.name} ${data.key}`));
  let restart;
  informer.on('error', () => {
    clearTimeout(restart);
    restart = setTimeout(() => void (seen.paused ?? Promise.resolve()).then(() => informer.start()), 100);
  });
  onTestFinished(() => {
    clearTimeout(restart);
    return informer.stop();
  });
  await informer.start();
  return Object.assign(seen, { names: () => informer.list().map(({ metadata }) => metadata.name) });
}

test('an informer of @kubernetes/client-node follows the hub through restarts', async () => {
  const ns = uniqueName();
  const [a, b, c] = ['a', 'b', 'c'].map((name) => configMap(ns, name, { key: '1' }));
  await hub.api.create(a);
  const informer = await informerOf(ns);
  await hub.api.create(b);
  await expect.poll(() => informer.events).toEqual(['add a 1', 'add b 1']);

  // What changes while it is away comes from the hub's history.
  const away = () => {
    let comeBack;
    informer.paused = new Promise((resolve) => (comeBack = resolve));
    return comeBack;
  };
  let comeBack = away();
  await hub.restart();
  await hub.api.patch(a, { data: { key: '2' } });
  comeBack();
  await expect.poll(() => informer.events.slice(2)).toEqual(['update a 2']);

  // A crash takes the history with it, so the informer gets 410 and lists again.
  const { lists } = informer;
  comeBack = away();
  await hub.restart();
  await hub.api.delete(b);
  await hub.api.create(c);
  await hub.process.stop('SIGKILL');
  await hub.restart();
  comeBack();
  await expect.poll(() => informer.events.slice(3)).toEqual(['delete b 1', 'add c 1']);
  expect(informer.lists).toBe(lists + 1);

  await hub.api.delete(c);
  await expect.poll(informer.names).toEqual(['a']);
});

async function watched(path, query, headers = {}) {
  const { body } = await request(`${hub.api.server}${path}?watch=true&timeoutSeconds=1&${query}`, {
    dispatcher: hub.api.dispatcher,
    headers: { authorization: `Bearer ${hub.api.token}`, ...headers },
  });
  return async () => (await body.text()).trim().split('\n').filter(Boolean).map(JSON.parse);
}

test('a watch ends with a bookmark that has passed the changes to other objects, if it takes bookmarks', async () => {
  const ns = uniqueName();
  const path = `/api/v1/namespaces/${ns}/configmaps`;
  await hub.api.create(configMap(ns, 'a'));
  const accept = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';
  const watches = await Promise.all([
    watched(path, 'allowWatchBookmarks=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan'),
    watched(path, '', { accept }),
  ]);
  const other = await hub.api.create(secret(ns, 'other', {}));
  const [streamed, plain] = await Promise.all(watches.map((events) => events()));

  expect(streamed.map(({ type }) => type)).toEqual(['ADDED', 'BOOKMARK', 'BOOKMARK']);
  const [, initialEnd, last] = streamed.map(({ object }) => object.metadata);
  expect(initialEnd.annotations).toEqual({ 'k8s.io/initial-events-end': 'true' });
  expect(Number(last.resourceVersion)).toBeGreaterThanOrEqual(Number(other.metadata.resourceVersion));
  expect(plain).toMatchObject([{ type: 'ADDED', object: { kind: 'PartialObjectMetadata', metadata: { name: 'a' } } }]);
});
