import { join } from 'node:path';
import { isJsonObject, parseJson, stringifyJson } from '@flotilla/core';
import { request } from 'undici';
import { describe, expect, test } from 'vitest';
import { decodeProtobuf, protobufType } from '../packages/apiserver/src/http/protobuf.ts';
import { configMap, deployment, edited, hubForFile, members, namespace, on, pathTo, policy } from './harness/index.ts';
import { proxyForFile, scratchFolder, uniqueName, widget, widgetDefinition } from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';

const [member, second] = members;
const hub = await hubForFile();

// A simulated later Kubernetes, whose Deployments have one more field.
const newer = await proxyForFile(second);
newer.intercept('GET', '/version', ({ alter }) => alter((version) => (version.gitVersion = 'v1.99.0')));
newer.intercept('GET', '/openapi/v3/apis/apps/v1', ({ alter }) =>
  alter(({ components }) => {
    components.schemas['io.k8s.api.apps.v1.DeploymentSpec'].properties.warpFactor = { type: 'integer' };
  }),
);

const run = (...args) => outputOf(kubectl(hub, args));
const send = (verb, objects, ...flags) =>
  kubectl(hub, [verb, '-f', '-', ...flags], { stdin: objects.map((object) => stringifyJson(object)).join('\n') });

async function refusalOf(running) {
  const { code, stdout, stderr } = await running;
  expect(code, stdout + stderr).toBe(1);
  return stderr;
}

function definition(group, properties = {}) {
  const size = { type: 'integer', description: 'How many cogs it has.' };
  const spec = { type: 'object', properties: { size, ...properties } };
  return edited(widgetDefinition(group), (crd) => {
    Object.assign(crd.spec.names, { shortNames: ['wdg'], categories: ['gadgets'] });
    crd.spec.versions[0].schema.openAPIV3Schema = { type: 'object', properties: { spec } };
  });
}

const misspelt = (ns) => edited(deployment(ns, 'web'), ({ spec }) => (spec.template.spec.containers[0].imagee = 'x'));

describe('before the first join', () => {
  test('version and api-resources', async () => {
    expect(await run('version')).toMatch(/Server Version: v1\.\d+\.\d+\+flotilla/);
    const resources = await run('api-resources');
    const shortNames = {
      propagationpolicies: 'pp',
      clusterpropagationpolicies: 'cpp',
      overridepolicies: 'op',
      clusteroverridepolicies: 'cop',
      resourcebindings: 'rb',
      clusterresourcebindings: 'crb',
      deployments: 'deploy',
      namespaces: 'ns',
    };
    for (const [plural, short] of Object.entries(shortNames))
      expect(resources).toMatch(new RegExp(`^${plural} +${short} `, 'm'));
  });

  test('apply needs no flag, for a List too, and get knows categories and short names', async () => {
    const ns = uniqueName();
    const items = [deployment(ns, 'web'), configMap(ns, 'settings')];
    const applied = await send('apply', [
      { apiVersion: 'v1', kind: 'List', items },
      policy(ns, 'web', items, on('nowhere')),
    ]);
    expect(applied).toMatchObject({ code: 0, stderr: '' });
    expect(await run('get', 'all', '-n', ns, '-o', 'name')).toBe('deployment.apps/web\n');
    expect(await run('get', 'pp,cm', '-n', ns, '-o', 'name')).toBe(
      'propagationpolicy.policy.karmada.io/web\nconfigmap/settings\n',
    );
  });

  test('explain knows built-in kinds and policies', async () => {
    expect(await run('explain', 'deployment.spec.template.spec.containers')).toMatch(/^ +image\s+<string>/m);
    expect(await run('explain', 'cpp.spec.placement.spreadConstraints')).toMatch(
      /minGroups\s+<integer>\s+At least this many/,
    );
    expect(await run('explain', 'rolloutpolicy', '--recursive')).toMatch(/soakSeconds\s+<number>/);
  });

  test('create sends protobuf, which is stored as its JSON would be', async () => {
    const ns = uniqueName();
    await run('create', 'namespace', ns);
    await Promise.all([
      run('create', 'configmap', 'settings', '-n', ns, '--from-literal=mode=on', '--from-literal=empty='),
      run('create', 'secret', 'generic', 'login', '-n', ns, '--from-literal=password=sésame'),
      run('create', 'deployment', 'web', '-n', ns, '--image=nginx', '--replicas=0', '--port=80'),
    ]);
    const stored = (path) => hub.api.get(path.replace('NS', `namespaces/${ns}`));
    expect(await hub.api.get(namespace(ns))).toBeDefined();
    expect((await stored('/api/v1/NS/configmaps/settings')).data).toEqual({ mode: 'on', empty: '' });
    expect((await stored('/api/v1/NS/secrets/login')).data).toEqual({
      password: Buffer.from('sésame').toString('base64'),
    });
    const { spec } = await stored('/apis/apps/v1/NS/deployments/web');
    expect(spec.replicas).toBe(0);
    expect(spec.template).toEqual({
      metadata: { labels: { app: 'web' } },
      spec: { containers: [{ name: 'nginx', image: 'nginx', ports: [{ containerPort: 80 }], resources: {} }] },
    });
  });

  test('a misspelt field is refused by its path, in a List too, unless validation is turned down', async () => {
    const web = misspelt(uniqueName());
    const words = 'unknown field "spec.template.spec.containers[0].imagee" (did you mean image?)';
    expect(await refusalOf(send('apply', [web]))).toContain(words);
    expect(await refusalOf(send('create', [{ apiVersion: 'v1', kind: 'List', items: [web] }]))).toContain(words);
    expect(await hub.api.get(web)).toBeUndefined();

    expect(await send('create', [web], '--validate=warn', '--dry-run=server')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(words),
    });
    expect(await send('create', [web], '--validate=false')).toMatchObject({ code: 0, stderr: '' });
    expect((await hub.api.get(web)).spec.template).toEqual(web.spec.template);
  });

  test('a misspelt field is refused in a patch, and --force deletes nothing for that or an invalid value', async () => {
    const web = deployment(uniqueName(), 'web');
    await outputOf(send('apply', [web]));
    const { uid } = (await hub.api.get(web)).metadata;
    const changed = misspelt(web.metadata.namespace);
    for (const flag of ['--force', '--server-side'])
      expect(await refusalOf(send('apply', [changed], flag))).toContain(
        'unknown field "spec.template.spec.containers[0].imagee"',
      );
    const mislabelled = { ...web, metadata: { ...web.metadata, labels: { tier: 'front end' } } };
    expect(await refusalOf(send('apply', [mislabelled], '--force'))).toContain('metadata.labels.tier');
    expect((await hub.api.get(web)).metadata).toMatchObject({ uid, generation: 1 });
  });

  test('a write that does not say gets a warning, and a level that is none is refused', async () => {
    const web = misspelt(uniqueName());
    const collection = pathTo(web, { collection: true });
    expect(await hub.api.call('POST', `${collection}?fieldValidation=strict`, web)).toMatchObject({
      status: 400,
      body: { message: 'fieldValidation must be Strict, Warn or Ignore.' },
    });
    const created = await kubectl(hub, ['create', '--raw', collection, '-f', '-'], { stdin: stringifyJson(web) });
    expect(created).toMatchObject({ code: 0, stderr: expect.stringMatching(/^Warning: .*unknown field/) });
  });

  test.each(['/version', '/openapi/v2', '/openapi/v3', '/openapi/v3/apis/apps/v1'])(
    '%s needs a token, and any will do',
    async (path) => {
      const { token } = await hub.client.createToken({ name: uniqueName(), role: 'viewer', namespaces: ['shop'] });
      const statusWith = async (bearer) =>
        (await hub.api.call('GET', path, undefined, { authorization: `Bearer ${bearer}` })).status;
      expect([await statusWith(token), await statusWith('none')]).toEqual([200, 401]);
    },
  );

  test('flotilla apply and plan name the file and the line', async () => {
    const text = `apiVersion: v1
kind: Pod
metadata: {name: web, namespace: ${uniqueName()}}
spec:
  containers:
    - name: web
      image: nginx
      env:
        - name: DEBUG
          value: no
      prots: []
`;
    const folder = scratchFolder({ 'pod.yaml': text, 'quoted.yaml': text.replace('value: no', 'value: "no"') });
    for (const command of ['apply', 'plan']) {
      const error = await errorOf(hub.run([command, '-f', join(folder, 'pod.yaml')]));
      expect(error).toMatch(
        /pod\.yaml:10: Pod\/web: spec\.containers\[0\]\.env\[0\]\.value: must be a string.*put it in quotes/,
      );
      expect(error).toContain('pod.yaml:11: Pod/web: spec.containers[0].prots: unknown field; did you mean ports?');
    }
    const warned = await hub.run(['apply', '-f', join(folder, 'quoted.yaml'), '--validate=warn']);
    expect(warned).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('unknown field "spec.containers[0].prots"'),
    });
  });

  test('a CRD checks the resources of its own apply and of later ones, and is explained', async () => {
    const [group, ns] = [`${uniqueName()}.example.com`, uniqueName()];
    const [crd, wrong] = [definition(group), widget(group, ns, 'one', { sise: 3 })];
    await expect(hub.client.apply([wrong, crd])).rejects.toMatchObject({
      problems: [{ index: 0, path: ['spec', 'sise'] }],
    });

    await outputOf(send('apply', [crd]));
    expect(await refusalOf(send('apply', [wrong]))).toContain('unknown field "spec.sise" (did you mean size?)');
    expect(await refusalOf(send('apply', [widget(group, ns, 'one', { size: '3' })]))).toContain(
      'spec.size: must be a whole number',
    );
    await outputOf(send('apply', [widget(group, ns, 'one', { size: 3 })]));
    expect(await run('get', 'gadgets', '-n', ns, '-o', 'name')).toBe(`widget.${group}/one\n`);
    expect(await run('explain', 'wdg.spec.size')).toContain('How many cogs it has.');

    await hub.client.apply([wrong, definition(group, { sise: { type: 'integer' } })]);
    expect(await run('explain', 'wdg.spec')).toMatch(/sise\s+<integer>/);
  });
});

describe('with members', () => {
  const group = `${uniqueName()}.example.com`;

  test('the version is that of the oldest, and explain has their descriptions', async () => {
    await member.create(definition(group));
    await expect.poll(() => member.get(`/openapi/v3/apis/${group}/v1`)).toBeDefined();
    await Promise.all([hub.join(member), hub.join(newer)]);
    await hub.ready();

    const { gitVersion } = await member.get('/version');
    expect(await run('version')).toContain(`Server Version: ${/^v[\d.]+/.exec(gitVersion)[0]}+flotilla`);
    const { components } = await member.get('/openapi/v3/api/v1');
    const { description } = components.schemas['io.k8s.api.core.v1.ConfigMap'].properties.immutable;
    expect((await run('explain', 'configmap.immutable')).replaceAll(/\s+/g, ' ')).toContain(description.slice(0, 60));
  });

  test('a field that only a newer member knows is taken', async () => {
    const ns = uniqueName();
    await hub.client.apply([deployment(ns, 'first', { warpFactor: 9 })]);
    expect(await send('apply', [deployment(ns, 'second', { warpFactor: 9 })])).toMatchObject({ code: 0, stderr: '' });
    expect(await refusalOf(send('apply', [deployment(ns, 'third', { warpFacter: 9 })]))).toContain(
      'did you mean warpFactor?',
    );
    expect(await run('explain', 'deployment.spec')).toMatch(/warpFactor\s+<integer>/);
  });

  test("a member's own CRD checks and explains its kind, as it is now", async () => {
    const coloured = widget(group, uniqueName(), 'one', { size: 1, colour: 'red' });
    await expect(hub.client.apply([coloured])).rejects.toMatchObject({ problems: [{ path: ['spec', 'colour'] }] });
    expect(await refusalOf(send('apply', [coloured]))).toContain('unknown field "spec.colour"');
    expect(await run('explain', 'widgets.spec.size', `--api-version=${group}/v1`)).toContain('How many cogs it has.');

    const crd = definition(group, { colour: { type: 'string' } });
    await member.patch(crd, { spec: crd.spec });
    await expect.poll(async () => stringifyJson(await member.get(`/openapi/v3/apis/${group}/v1`))).toContain('colour');
    await outputOf(send('apply', [coloured]));
  });
});

/** JSON shows some unset fields as zeros or nulls, which mean the same as no field. */
function withoutZeros(value) {
  if (Array.isArray(value)) return value.map(withoutZeros);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, field]) => (field ? [[key, withoutZeros(field)]] : [])),
  );
}

test("a real server's protobuf reads as its JSON", async () => {
  const ns = uniqueName();
  const rich = edited(
    deployment(ns, 'web', { replicas: 0, strategy: { rollingUpdate: { maxSurge: '50%', maxUnavailable: 0 } } }),
    ({ spec: { template } }) => {
      Object.assign(template.spec, {
        automountServiceAccountToken: false,
        terminationGracePeriodSeconds: 9_007_199_254_740_993n,
        securityContext: { supplementalGroups: [0, 7] },
        volumes: [
          { name: 'settings', configMap: { name: 'settings', defaultMode: 0o644 } },
          { name: 'scratch', emptyDir: {} },
        ],
      });
      Object.assign(template.spec.containers[0], {
        args: ['', 'ü'],
        resources: { limits: { cpu: '1500m', memory: '1Gi' } },
        livenessProbe: { httpGet: { port: 'http' } },
      });
    },
  );
  const crd = definition(`${ns}.example.com`, {
    ratio: { type: 'number', minimum: -0.5, default: 1.5 },
    tags: { type: 'array', items: { type: 'string', enum: ['a', 'b'] }, 'x-kubernetes-list-type': 'set' },
    notes: { type: 'object', additionalProperties: { type: 'string' } },
  });
  const lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name: 'lease', namespace: ns },
    spec: { renewTime: '2030-01-02T03:04:05.000678Z' },
  };
  const revision = {
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata: { name: 'one', namespace: ns },
    revision: 1,
    data: { any: ['thing'] },
  };
  const binary = { ...configMap(ns, 'binary'), binaryData: { bytes: '/wAB', none: '' } };
  const created = [namespace(ns), crd, rich, lease, revision, binary];
  for (const object of created) await member.create(object);
  await expect.poll(async () => stringifyJson((await member.get(crd)).status)).toContain('InitialNamesAccepted');

  const read = async (path, accept) => {
    const headers = { authorization: `Bearer ${member.token}`, accept };
    const reply = await request(member.server + path, { dispatcher: member.dispatcher, headers });
    return Buffer.from(await reply.body.arrayBuffer());
  };
  const builtIn = [
    '/api/v1/namespaces/default/services/kubernetes',
    '/apis/rbac.authorization.k8s.io/v1/clusterroles/system:node',
    '/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/probes',
    '/apis/apiregistration.k8s.io/v1/apiservices/v1.apps',
  ];
  for (const path of [...created.map((object) => pathTo(object)), ...builtIn]) {
    const json = parseJson(String(await read(path, 'application/json')));
    expect(withoutZeros(decodeProtobuf(await read(path, protobufType))), path).toEqual(withoutZeros(json));
  }
  // The zeros that were set on purpose are kept.
  expect(decodeProtobuf(await read(pathTo(rich), protobufType)).spec).toEqual((await member.get(rich)).spec);
});
