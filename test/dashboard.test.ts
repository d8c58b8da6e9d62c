import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HubClient } from '@flotilla/client';
import { formatYaml, hubKinds, refOf, stringifyJson, taintKeys } from '@flotilla/core';
import { freePort, simulateDeployments } from '@flotilla/sandbox';
import { fetch } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { browserForFile, expectAccessible, textOf } from './harness/browser.ts';
import { byWeights, configMap, deployment, hubForFile, hubForTest, members, namespace, on } from './harness/index.ts';
import { overridePolicy, pathTo, policy, scratchFolder, secret, uniqueName } from './harness/index.ts';
import { outputOf } from './harness/programs.ts';
import { applyPolicyFor } from './harness/scenario.ts';
import { holder } from './harness/tokens.ts';

// No controller or kubelet runs on these clusters: a Deployment's status is simulated, by writing it.

const [canary, prod] = members;
const [hub, open] = await Promise.all([hubForFile(), browserForFile()]);

const ns = uniqueName();
const markup = '<img src=x onerror=alert(1)>';
const planted = 'planted-hunter2';
const settings = configMap(ns, 'settings', { mode: 'on' });
const password = secret(ns, 'db', { password: planted });

async function visit(client = hub.client, path = '', prepare?) {
  const { url } = await client.dashboard.link();
  return open(url.replace('/ui/', `/ui/${path}`), prepare);
}

function clientWith(token, { api } = hub) {
  return new HubClient({
    server: api.server,
    token,
    fetch: (url, init) => fetch(url, { ...init, dispatcher: api.dispatcher }),
  });
}

async function sessionOf(client) {
  return (await client.dashboard.signIn((await client.dashboard.link()).secret)).secret;
}

const resourcePath = (object) => `resource?${new URLSearchParams(refOf(object)).toString()}`;
const button = (scope, name) => scope.getByRole('button', { name, exact: typeof name === 'string' });
const region = (page, name) => page.getByRole('region', { name });
const cell = (page, name) => page.getByRole('gridcell', { name });

/** Presses a button, and then its namesake in the dialog that asks. */
async function confirm(page, name, expected?) {
  await button(page, name).first().click();
  const dialog = page.getByRole('dialog');
  if (expected) await textOf(dialog).toMatch(expected);
  await dialog.getByRole('button').last().click();
  await dialog.waitFor({ state: 'detached' });
}

function simulate(space) {
  const simulations = [canary, prod].map((one) => simulateDeployments(one, { namespace: space, everyMs: 100 }));
  onTestFinished(() => Promise.all(simulations.map((simulation) => simulation.stop())));
}

test('the command opens it signed in; it teaches the next step, and follows the fleet as that is taken', async () => {
  const folder = scratchFolder({ browser: '#!/bin/sh\nprintf %s "$1" > "$0.url"\n' });
  chmodSync(join(folder, 'browser'), 0o755);
  const printed = await outputOf(hub.run(['dashboard'], { env: { BROWSER: join(folder, 'browser') } }));
  await expect.poll(() => readFileSync(join(folder, 'browser.url'), 'utf8')).toBe(printed.trim());
  expect(printed).not.toContain(hub.api.token);

  const page = await open(printed.trim());
  const main = page.getByRole('main');
  await textOf(main).toContain('flotilla join NAME');
  expect(page.url()).toBe(`${hub.api.server}/ui/`);
  expect(await page.evaluate('JSON.stringify(localStorage)')).not.toContain(hub.api.token);

  await Promise.all([hub.join(canary, { env: 'staging' }), hub.join(prod, { env: 'prod' })]);
  await textOf(main).toContain('flotilla apply -f PATH');
  const reporting = applyPolicyFor('report', [settings, password], { drift: 'Report' });
  await hub.deploy([settings, password, reporting], { app: 'base', to: 'all' });
  await cell(page, 'base on member2: Healthy').waitFor();
  await textOf(main).toContain('Nothing needs attention');
  await page.getByRole('link', { name: 'Rollouts' }).click();
  await textOf(main).toContain('No rollout policy');
});

describe('signing in', () => {
  test('a link works once; without one the page says what to run, and takes a token until it is revoked', async () => {
    const viewer = await holder(hub, 'viewer');
    const { url, secret: link } = await viewer.client.dashboard.link();
    const tries = await Promise.allSettled([1, 2, 3].map(() => clientWith('none').dashboard.signIn(link)));
    expect(tries.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);

    const page = await open(url);
    await textOf(page.getByRole('alert')).toContain('has been used');
    await textOf(page.getByRole('main')).toContain('flotilla dashboard');
    await expectAccessible(page);
    const signIn = async (token) => {
      await page.getByLabel('Or paste a token').fill(token);
      await page.keyboard.press('Enter');
    };
    await signIn('flt_wrong');
    await textOf(page.getByRole('alert')).toContain('does not know this token');
    await signIn(` ${viewer.token} `);
    await textOf(page.getByRole('banner')).toContain(`${viewer.name} viewer`);
    expect(await page.evaluate('JSON.stringify(localStorage) + location.href')).not.toContain(viewer.token);

    await page.getByRole('link', { name: 'Clusters' }).click();
    for (const name of ['Scale member1', 'Cordon member1', 'Suspend the cluster member1'])
      expect(await button(page, name).isDisabled()).toBe(true);
    await page.getByRole('link', { name: 'Plan' }).click();
    await textOf(page.getByRole('main')).toContain('takes the role planner');

    await hub.client.revokeToken(viewer.name);
    await textOf(page.getByRole('alert')).toContain('revoked');

    await page.goto((await hub.client.dashboard.link()).url.replace('/ui/', '/ui/plan'));
    await button(page, 'Sign out').waitFor();
    const session = await page.evaluate("localStorage.getItem('flotilla.session')");
    await button(page, 'Sign out').click();
    await page.getByLabel('Or paste a token').waitFor();
    await expect(clientWith(session).dashboard.user()).rejects.toThrow('session has ended');
  });

  test("an admin's session gives no Secret and no lasting credential, and a link is no session", async () => {
    const headers = { authorization: `Bearer ${await sessionOf(hub.client)}` };
    const refused = [
      ['GET', pathTo(password)],
      ['GET', '/api/v1/secrets'],
      ['GET', '/apis/work.karmada.io/v1alpha1/works'],
      ...['export', 'backup', 'apply', 'token/create', 'dashboard/link'].map((route) => [
        'POST',
        `/flotilla/v1/${route}`,
      ]),
    ];
    for (const [method, path] of refused)
      expect((await hub.api.call(method, path, undefined, headers)).status, path).toBe(403);
    const { secret: link } = await hub.client.dashboard.link();
    await expect(clientWith(link).dashboard.user()).rejects.toMatchObject({ code: 'Unauthorized' });
  });

  test("a session has its token's role and namespaces, and is audited under its name", async () => {
    const team = await holder(hub, 'editor', [uniqueName()]);
    const session = clientWith(await sessionOf(team.client));
    expect(await session.dashboard.fleet()).toMatchObject({ rows: [], troubles: { count: 0 } });
    for (const call of [
      () => session.dashboard.events(refOf(settings)),
      () => session.dashboard.load(['member1']),
      () => session.scale('member1', { workers: 1 }),
    ])
      await expect(call()).rejects.toMatchObject({ code: 'Forbidden' });
    expect((await hub.client.audit({ token: team.name, outcome: 'refused' })).entries).toHaveLength(3);
  });

  test('a view that the token may not see is refused once, so an open tab does not fill the audit log', async () => {
    const team = await holder(hub, 'viewer', [uniqueName()]);
    const page = await visit(team.client, resourcePath(settings));
    await textOf(page.getByRole('alert')).toContain('is forbidden');
    for (let turn = 0; turn < 3; turn++) await page.waitForResponse('**/dashboard/fleet');
    expect((await hub.client.audit({ token: team.name, outcome: 'refused' })).entries).toHaveLength(1);
  });

  test('the page comes under a strict policy, and no other file does', async () => {
    const get = (path) => fetch(hub.api.server + path, { dispatcher: hub.api.dispatcher });
    const csp = (await get('/ui/clusters')).headers.get('content-security-policy');
    expect(csp).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';.*frame-ancestors 'none'/);
    expect(csp).not.toMatch(/unsafe|data:|https?:|\*/);
    expect((await get('/ui')).url).toBe(`${hub.api.server}/ui/`);
    for (const name of ['gone.js', '..%2F..%2Fflotilla.js']) expect((await get(`/ui/assets/${name}`)).status).toBe(404);
  });
});

test('what is wrong comes first, and the keyboard leads from it to the whole story of a resource', async () => {
  simulate(ns);
  const web = deployment(ns, 'web', { replicas: 4 });
  const replicaScheduling = byWeights([canary, prod], [1, 3]);
  const breaking = {
    targetCluster: { clusterNames: [prod.name] },
    overriders: {
      imageOverrider: [{ component: 'Tag', operator: 'replace', value: 'bad' }],
      annotationsOverrider: [{ operator: 'add', value: { note: markup } }],
    },
  };
  const policies = [
    policy(ns, 'weighted', [web], { placement: { replicaScheduling } }),
    overridePolicy(ns, 'tag', [web], breaking),
  ];
  await hub.client.apply([web, ...policies], { app: 'web' });

  const page = await visit();
  await cell(page, 'web on member2: Failing').waitFor();
  await cell(page, 'web on member1: Healthy').waitFor();
  expect(await page.getByRole('gridcell').first().getAttribute('aria-label')).toBe('web on member2: Failing');
  await textOf(region(page, 'Needs attention')).toMatch(/Failing.*web on member2.*nginx:bad never starts/);

  await page.getByRole('grid').press('ArrowRight');
  await page.keyboard.press('Enter');
  await textOf(region(page, 'web on member2')).toContain('nginx:bad never starts');
  await page.reload();
  await textOf(region(page, 'web on member2')).toContain('nginx:bad never starts');
  await expectAccessible(page);

  await region(page, 'web on member2').getByRole('link').press('Enter');
  await page.getByRole('link', { name: 'Show all clusters' }).press('Enter');
  await textOf(region(page, 'On its clusters')).toMatch(/Failing.*member2.*3 of 4 replicas.*Healthy.*member1.*1 of 4/);
  await textOf(page.getByRole('list', { name: 'Its way to the clusters' })).toMatch(
    /Deployment.*weighted.*tag.*2 of 2/,
  );
  await textOf(region(page, 'Overrides')).toMatch(/-.*image: nginx:1\.27\+.*image: nginx:bad.*Not on member1/);
  await textOf(region(page, 'Overrides')).toContain(markup);
  await textOf(region(page, 'Events')).toContain('Applied to cluster member2');
  await expectAccessible(page);

  await region(page, 'Policies').getByRole('link').first().click();
  await textOf(region(page, 'It selects 1 object')).toContain(`Deployment/${ns}/web`);
  await page.goBack();
  await region(page, 'On its clusters').waitFor();
  await hub.remove([web]);
  await textOf(page.getByRole('alert')).toContain(`Deployment/${ns}/web`);
});

test("drift shows as a diff and as text, and a Secret's values never reach the page", async () => {
  const bodies = [];
  const page = await visit(hub.client, resourcePath(settings), (blank) =>
    blank.on('response', (response) => bodies.push(response.text().catch(() => ''))),
  );
  await prod.patch(settings, { data: { mode: markup } });
  await prod.patch(password, { data: { password: btoa(`${planted}-edited`) } });
  await textOf(region(page, 'On its clusters').locator('.diff')).toContain(
    `changed by tester-data.mode: "on"+data.mode: ${markup}`,
  );
  expect(await page.getByRole('main').locator('img').count()).toBe(0);

  await page.getByRole('link', { name: 'Fleet' }).click();
  await cell(page, 'base on member2: Drifted').click();
  await page
    .getByRole('link', { name: `Secret/${ns}/db` })
    .last()
    .click();
  await textOf(region(page, 'On its clusters').locator('.diff')).toContain('data.password: *** (after)');
  await page.getByRole('link', { name: 'Plan' }).click();
  await page.getByLabel('Manifests', { exact: true }).fill(formatYaml(secret(ns, 'db', { password: 'another' })));
  await button(page, 'Show the plan').click();
  await textOf(page.getByRole('main')).toContain('*** (before)');

  const received = (await Promise.all(bodies)).join('');
  expect(received).toContain('data.password');
  for (const value of [planted, btoa(planted).slice(0, 16)]) expect(received).not.toContain(value);
});

test('a cluster is scaled, cordoned, suspended and resumed from its card, each after a question', async () => {
  const access = { server: `https://127.0.0.1:${await freePort()}`, token: 'none' };
  await hub.client.join({ name: 'silent', clusterUid: 'silent', cordoned: true, access });
  onTestFinished(() => hub.client.unjoin('silent', { timeoutSeconds: 0.1 }));
  const page = await visit(hub.client, 'clusters');
  const card = page.getByRole('article', { name: 'member1' });
  await textOf(page.getByRole('article').first()).toMatch(/silentNot ready.*taint cluster\.karmada\.io\/unschedulable/);
  await textOf(card).toMatch(/Ready.*env=staging.*no nodes/);
  await card.getByRole('img', { name: /^Queue depth over 5 min: at most [1-9]/ }).waitFor();
  await card.getByRole('img', { name: /^Throughput over 5 min: at most (?!0\/s)/ }).waitFor();
  await textOf(region(page, 'Agents')).toMatch(/hub@.*push.*member1, member2/);
  await expectAccessible(page);
  const stored = () => hub.client.get(hubKinds.cluster, canary);

  await button(page, 'Scale member1').press('Enter');
  await page.getByLabel('Workers:').fill('3');
  await page.keyboard.press('Enter');
  await textOf(card).toContain('3 workers');
  expect((await stored()).status.workers).toBe(3);

  await button(page, 'Cordon member1').press('Enter');
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect(await page.evaluate('document.activeElement.ariaLabel')).toBe('Cordon member1');
  expect((await stored()).spec?.taints).toBeUndefined();
  await confirm(page, 'Cordon member1');
  expect((await stored()).spec.taints).toMatchObject([{ key: taintKeys.cordoned }]);
  await confirm(page, 'Uncordon member1');
  expect((await stored()).spec?.taints).toBeUndefined();

  const map = configMap(ns, 'repaired');
  await hub.deploy([map, policy(ns, 'repaired', [map], on(canary.name))]);
  await confirm(page, 'Suspend the cluster member1');
  await textOf(page.getByRole('status')).toContain('The cluster member1 is suspended');
  await expect.poll(async () => (await hub.client.suspend({ cluster: canary.name, dryRun: true })).pending).toEqual([]);
  await canary.patch(map, { data: { key: 'by hand' } });
  await expect.poll(async () => (await hub.statusOf(map)).targets[0].drift).toBeDefined();
  await confirm(page, 'Resume the cluster member1', /undoes these hand edits.*data\.key: by hand/);
  await expect.poll(async () => (await canary.get(map)).data.key).toBe('value');
});

test('a rollout is followed, approved, paused and undone, and held removals are confirmed', async () => {
  const space = uniqueName();
  const map = (value) => configMap(space, 'page', { value });
  const staging = (second) => ({
    ...policy(space, 'pages', [map('')], {
      stages: [
        { name: 'canary', targetCluster: { clusterNames: [canary.name] } },
        { name: 'prod', ...second },
      ],
    }),
    apiVersion: 'flotilla.dev/v1alpha1',
    kind: 'RolloutPolicy',
  });
  const valueOn = (cluster) => expect.poll(async () => (await cluster.get(map('')))?.data.value);
  const spare = namespace(uniqueName());
  await Promise.all([
    hub.deploy([map('v1'), staging()], { app: 'pages', to: 'all' }),
    hub.deploy([spare], { app: 'spare', to: 'all' }),
  ]);
  const page = await visit(hub.client, 'rollouts');
  const rollout = region(page, `RolloutPolicy/${space}/pages`);
  await textOf(rollout.getByRole('status')).toContain('Complete');

  await hub.client.apply([map('v2'), staging({ approval: 'Manual' })], { app: 'pages' });
  await hub.client.apply([spare], { app: 'spare', to: 'env=staging' });
  await textOf(rollout).toMatch(/canaryDone.*1 of 1 cluster healthy at revision 2.*prodNeeds approval.*0 of 1/);
  await textOf(region(page, 'Held removals')).toContain(`Namespace/${spare.metadata.name} would leave member2`);
  await expectAccessible(page);
  await valueOn(prod).toBe('v1');

  await button(page, 'Pause').click();
  await textOf(rollout.getByRole('status')).toContain('Paused');
  await button(page, 'Resume').click();
  await confirm(page, 'Approve', /revision 2 for the stage prod.*member2/);
  await valueOn(prod).toBe('v2');
  await textOf(region(page, 'History')).toMatch(/2 last goodComplete.*1 Complete/);
  await confirm(page, 'Undo', /back to revision 1/);
  await valueOn(canary).toBe('v1');
  await textOf(region(page, 'History')).toMatch(/2 Rolled back.*1 last good/);

  expect((await prod.get(spare)).metadata.deletionTimestamp).toBeUndefined();
  await confirm(page, 'Confirm 1 removal', /Delete 1 object from 1 cluster/);
  await expect.poll(async () => (await prod.get(spare)).metadata.deletionTimestamp).toBeDefined();
});

test('pasted manifests and a saved plan show their diff for each cluster, and store nothing', async () => {
  const planner = await holder(hub, 'planner', [ns]);
  const map = (size) => configMap(ns, 'planned', { size });
  const tailoring = {
    targetCluster: { clusterNames: [prod.name] },
    overriders: { plaintext: [{ path: '/data/tier', operator: 'add', value: 'gold' }] },
  };
  await hub.deploy([map('small')], { app: 'planned', to: 'all' });
  const change = [map('large'), overridePolicy(ns, 'tier', [map('')], tailoring)];
  const page = await visit(planner.client, 'plan');
  const plan = async (text) => {
    await page.getByLabel('Manifests', { exact: true }).fill(text);
    await button(page, 'Show the plan').click();
  };

  await plan('kind: [');
  await textOf(page.getByRole('alert')).toMatch(/^manifests:\d+: /);
  await plan(formatYaml(policy(ns, 'typo', [map('')], { placment: {} })));
  await textOf(page.getByRole('alert')).toMatch(/^manifests:\d+: spec\.placment: unknown field/);
  await plan(change.map((object) => formatYaml(object)).join('---\n'));
  await textOf(region(page, 'On member1')).toMatch(/-data\.size: small\+data\.size: large$/);
  await textOf(region(page, 'On member2')).toContain('+data.tier: gold');
  await expectAccessible(page);
  await page.getByLabel('Show the diff for').selectOption('member2');
  await region(page, 'On member1').waitFor({ state: 'detached' });

  const { saved } = await hub.client.plan([map('huge')], { save: true });
  const file = { name: 'plan.json', mimeType: 'application/json', buffer: Buffer.from(stringifyJson(saved)) };
  await page.getByLabel('Open a saved plan').setInputFiles(file);
  await textOf(page.getByRole('main')).toMatch(/still holds.*flotilla apply --plan plan\.json.*\+data\.size: huge/);
  expect((await hub.api.get(map(''))).data.size).toBe('small');
  await hub.deploy([map('medium')], { app: 'planned' });
  await page.getByLabel('Open a saved plan').setInputFiles(file);
  await textOf(page.getByRole('alert')).toMatch(/is stale.*planned has changed/);

  const foreign = await hub.client.plan([configMap(uniqueName(), 'theirs')], { save: true, offline: true });
  await expect(planner.client.planSaved(foreign.saved)).rejects.toMatchObject({ code: 'Forbidden' });
});

test('a link from one hub signs in on another, whose page tells when it hangs, when it is gone, and when it is back', async () => {
  const flags = ['--redis', hub.redisUrl, '--key-file', join(hub.dataDir, 'hub.key'), '--no-agents'];
  const [second, viewer] = await Promise.all([hubForTest({ name: hub.name, flags }), holder(hub, 'viewer')]);
  const { url } = await viewer.client.dashboard.link();
  const page = await open(url.replace(hub.api.server, second.api.server), (blank) => blank.clock.install());
  await page.getByRole('grid').waitFor();

  second.process.child.kill('SIGSTOP');
  await page.clock.fastForward(9000);
  await textOf(page.getByRole('alert')).toMatch(/is stale.*The hub is not answering/);
  await second.process.stop('SIGKILL');
  await textOf(page.getByRole('alert')).toMatch(/is stale.*Cannot reach the hub/);
  await textOf(page.getByRole('banner')).toContain('Stale');
  expect(await page.getByRole('gridcell').count()).toBeGreaterThan(0);

  await second.restart();
  await textOf(page.getByRole('banner')).toContain('Live');
});

test('of 100,000 simulated cells only those in view are drawn, and the keyboard reaches the last', async () => {
  const clusters = Array.from({ length: 1000 }, (_, at) => ({ name: `c-${at}`, ready: 'True', message: '' }));
  const cellsOf = (at) => (at === 77 ? `${'5'.repeat(800)}0${'5'.repeat(199)}` : '5'.repeat(1000));
  const rows = Array.from({ length: 100 }, (_, at) => ({
    kind: 'application',
    name: `app-${at}`,
    objects: 1,
    cells: cellsOf(at),
  }));
  const json = { ...(await hub.client.dashboard.fleet()), clusters, rows };
  const page = await visit(hub.client, '', (blank) =>
    blank.route('**/dashboard/fleet', (route) => route.fulfill({ json })),
  );
  const cells = page.locator('[role=gridcell]');
  expect(await cells.first().getAttribute('aria-label')).toBe('app-77 on c-800: Failing');

  await page.locator('[role=grid]').press('Control+End');
  expect(await page.locator('#grid-cursor').getAttribute('aria-label')).toBe('app-99 on c-999: Healthy');
  const { x, y, width, height } = await page.locator('#grid-cursor').boundingBox();
  expect([x + width <= 1280, y + height <= 800]).toEqual([true, true]);
  expect(await cells.count()).toBeLessThan(1500);

  await page.getByPlaceholder('Filter clusters').fill('c-99');
  await page.getByPlaceholder('Filter applications').fill('app-42');
  await page.reload();
  await expect.poll(() => cells.count()).toBe(11);
});
