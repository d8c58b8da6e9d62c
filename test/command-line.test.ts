import { spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { formatYaml, parseJson, readManifests } from '@flotilla/core';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { configMap, deployment, hubForFile, members, namespace, pathTo, proxyForFile, root } from './harness/index.ts';
import { scratchFolder, secret, start, startFlotilla, uniqueName, withMetadata } from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';
import { newToken } from './harness/tokens.ts';

const [first, second] = members;
const proxy = await proxyForFile(second);
const hub = await hubForFile({ members: [first, proxy] });
const [ns, other] = [uniqueName(), uniqueName()];
const command = `${root}dist/flotilla.js`;
const run = (line, options?) => hub.run(line.split(' '), options);

const bin = scratchFolder();
symlinkSync(command, join(bin, 'flotilla'));
const env = { PATH: `${bin}:${dirname(process.execPath)}:${process.env.PATH}`, FLOTILLA_KUBECONFIG: hub.kubeconfig };
const inBash = (script, options?) => start('bash', ['-c', script], { env, ...options }).ended;

beforeAll(async () => {
  await hub.deploy([deployment(ns, 'web', { replicas: 2 }), secret(ns, 'db', { password: 'hunter2' })], {
    app: ns,
    to: 'all',
  });
  await first.create(withMetadata(configMap(ns, 'by-hand'), { labels: { made: 'by-hand' } }));
  await first.create(namespace(other));
  await first.create(withMetadata(configMap(other, 'by-hand'), { labels: { made: 'by-hand' } }));
});

describe('help', () => {
  test('shows examples and exit codes', async () => {
    expect(await outputOf(run('--help'))).toMatch(/Examples:\n {2}flotilla demo[^]*Exit codes:\n {2}0 /);
    expect(await outputOf(run('help apply'))).toMatch(/--prune[^]*Examples:\n {2}flotilla apply -f/);
  });

  test.each([
    ['aply', 'apply'],
    ['rollout aprove web', 'approve'],
    ['apply --prun', '--prune'],
    ['get deploymnets', 'deployments'],
  ])('%s suggests %s', async (line, meant) => {
    expect(await errorOf(run(line))).toContain(`Did you mean ${meant}?`);
  });
});

test('bash completes commands, flags, choices and names', async () => {
  const cases = {
    ro: 'rollout rotate',
    'rollout ap': 'approve',
    'apply --pr': '--prune',
    'apply --wait=h': 'healthy',
    'cordon ': 'member1 member2',
    [`get -n ${ns} deploy/`]: 'deploy/web',
    'apply -f ': '',
  };
  // As readline calls it: its word begins after any `=`.
  const press = `press() { COMP_LINE="flotilla $1"; COMP_POINT=\${#COMP_LINE}; _flotilla flotilla "\${1##*[ =]}"; echo "\${COMPREPLY[*]}"; }`;
  const presses = Object.keys(cases).map((line) => `press '${line}'`);
  const output = await outputOf(inBash(['eval "$(flotilla completion bash)"', press, ...presses].join('\n')));
  expect(output).toBe(`${Object.values(cases).join('\n')}\n`);
});

describe('where the shell is installed', () => {
  const lacks = (shell) => spawnSync(shell, ['-c', '']).status !== 0;
  const lines = ['rollout ap', 'apply --wait=h', `get -n ${ns} deploy/`];
  const words = ['approve', '--wait=healthy', 'deploy/web'];
  const inShell = (shell, script) =>
    outputOf(start(shell, ['-c', script.join('\n')], { env: { ...env, HOME: scratchFolder() } }).ended);

  test.skipIf(lacks('fish'))('fish completes commands, choices and names', async () => {
    const presses = lines.map((line) => `complete -C 'flotilla ${line}'`);
    const output = await inShell('fish', ['flotilla completion fish | source', ...presses]);
    expect(output.match(/^\S+/gm)).toEqual(words);
  });

  test.skipIf(lacks('zsh'))('zsh completes commands, choices and names', async () => {
    // It completes only on a terminal. Enter shows the line in place of running it.
    const setUp = [
      'autoload -U compinit; compinit -u -D; eval "$(flotilla completion zsh)"',
      'show() { print -r -- "completed${:-:}${${(z)BUFFER}[-1]};"; BUFFER= }; zle -N show; bindkey "^M" show',
      'print set${:--}up',
    ].join('; ');
    const press = (line) => `zpty -n -w z $'flotilla ${line}\\t\\r'; zpty -r z out '*completed:*;*'; print -r -- $out`;
    const opening = ['zmodload zsh/zpty', 'zpty z zsh -fi', `zpty -w z '${setUp}'`, "zpty -r z out '*set-up*'"];
    const output = await inShell('zsh', [...opening, ...lines.map(press), 'zpty -d z']);
    expect(output.match(/(?<=completed:).*?(?=;)/g)).toEqual(words);
  });
});

describe('output', () => {
  const cwd = scratchFolder({ 'new.yaml': formatYaml(configMap(ns, 'new')) });
  const plan = `flotilla plan -f new.yaml --app ${ns} --offline`;
  const onTerminal = (line) => outputOf(inBash(`script --quiet --return --command '${line}' /dev/null`, { cwd }));

  test('has colour only on a terminal, and not with NO_COLOR', async () => {
    expect(await onTerminal(`TERM=xterm NO_COLOR= ${plan}`)).toContain('\x1b[32m+ ');
    expect(await onTerminal(`TERM=xterm NO_COLOR=1 ${plan}`)).not.toContain('\x1b');
    expect(await outputOf(inBash(`TERM=xterm NO_COLOR= ${plan}`, { cwd }))).not.toContain('\x1b');
  });

  test('has redrawn progress only on a terminal that can do it', async () => {
    const wait = `flotilla apply -f - --app ${ns} --wait=healthy --timeout 300ms <web.yaml || true`;
    writeFileSync(join(cwd, 'web.yaml'), formatYaml(deployment(ns, 'web', { replicas: 2 })));
    const [capable, dumb, piped] = await Promise.all([
      onTerminal(`TERM=xterm ${wait}`),
      onTerminal(`TERM=dumb ${wait}`),
      inBash(wait, { cwd }),
    ]);
    expect(capable).toContain('\r\x1b[K');
    expect(dumb + piped.stdout + piped.stderr).not.toContain('\x1b');
  });

  test.each([
    ['--help', 0],
    ['get clusters -o=yaml', 0],
    ['get cluster nowhere', 1],
    [`plan -f new.yaml --app ${ns} --offline --detailed-exitcode --out new.plan`, 2],
  ])('%s exits with %i though both pipes are closed', async (line, code) => {
    const { child, ended } = startFlotilla(line.split(' '), { cwd, env });
    child.stdout.destroy();
    child.stderr.destroy();
    expect((await ended).code).toBe(code);
  });

  test.runIf(process.platform === 'linux')('that cannot be written is an error', async () => {
    expect(await errorOf(inBash('flotilla get clusters >/dev/full'))).toContain('Cannot write the output: ENOSPC');
  });
});

describe('get --members', () => {
  const rowsOf = (text) =>
    text
      .trim()
      .split('\n')
      .map((line) => line.split(/ {2,}/).slice(0, 3));

  test("lists each cluster's objects, with the member's columns", async () => {
    expect(rowsOf(await outputOf(run(`get deploy -n ${ns} --members`)))).toEqual([
      ['CLUSTER', 'NAME', 'READY'],
      ['member1', 'web', '0/2'],
      ['member2', 'web', '0/2'],
    ]);
    expect(await outputOf(run(`get deploy/web -n ${ns} --cluster member2 -o wide`))).toMatch(
      /^CLUSTER.*IMAGES.*\nmember2 .*nginx:1.27.*\n$/,
    );
    for (const flags of ['', ' --members'])
      expect(await outputOf(run(`get all -n ${ns} -o name${flags}`))).toContain('deployment.apps/web');
    const byHand = rowsOf(await outputOf(run('get cm -A -l made=by-hand --members')));
    expect(byHand).toEqual(expect.arrayContaining([ns, other].map((name) => ['member1', name, 'by-hand'])));
    expect(await errorOf(run(`get deploy/none -n ${ns} --members`))).toContain('Deployment/none not found');
  });

  test("masks a Secret's values for an admin too", async () => {
    const output = await outputOf(run(`get secret db -n ${ns} --members -o json`));
    const object = { apiVersion: 'v1', kind: 'Secret', data: { password: '***' } };
    expect(parseJson(output).items).toMatchObject(['member1', 'member2'].map((cluster) => ({ cluster, object })));
    expect(output).not.toMatch(new RegExp(`hunter2|${btoa('hunter2')}|managedFields`));
  });

  test('keeps a limited token to its namespaces', async () => {
    const { client } = await newToken(hub, 'viewer', [ns]);
    const maps = { group: '', kind: 'ConfigMap', labelSelector: 'made=by-hand' };
    expect((await client.live(maps)).items).toMatchObject([{ cluster: 'member1', namespace: ns }]);
    for (const request of [
      { ...maps, namespace: other },
      { group: '', kind: 'Node' },
    ])
      await expect(client.live(request)).rejects.toMatchObject({ code: 'Forbidden' });
  });

  test('names a cluster that lacks the kind, and refuses what no cluster could answer', async () => {
    const { items, skipped } = await hub.client.live({ group: 'example.com', kind: 'Absent', clusters: ['member1'] });
    expect({ items, skipped }).toEqual({ items: [], skipped: [{ cluster: 'member1', reason: 'It serves no Absent' }] });
    await expect(hub.client.live({ group: '', kind: 'Pod', clusters: ['nowhere'] })).rejects.toThrow('nowhere');
    await expect(hub.client.live({ group: '', kind: 'Pod', labelSelector: 'a b' })).rejects.toThrow('label selector');
  });

  test('names a cluster that does not answer (simulated), and still lists the others', async () => {
    onTestFinished(proxy.intercept('GET', `/namespaces/${ns}/configmaps?`, () => {}));
    const line = `get cm by-hand -n ${ns} --members -o name --timeout 2s`;
    const [strict, lenient] = await Promise.all([run(line), run(`${line} --max-unreachable 1`)]);
    const shown = {
      stdout: 'member1 configmap/by-hand\n',
      stderr: expect.stringMatching(/did not answer:\n {2}member2: /),
    };
    expect([strict, lenient]).toEqual([
      { ...shown, code: 1 },
      { ...shown, code: 0 },
    ]);
  });
});

describe('files as people save them', () => {
  const map = (name, rest = 'data:\n  text: |\n    grüß\n    dich\n') =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}`;
  const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  const powerShell = (text) => Buffer.from(windows(text), 'utf16le');

  test('are read as kubectl reads them', async () => {
    const saved = uniqueName();
    const cwd = scratchFolder({
      'my app/crlf.yaml': map('crlf').replaceAll('\n', '\r\n'),
      'my app/with mark.yml': windows(map('mark')),
      'my app/utf-16.yaml': powerShell(map('utf-16')),
      'my app/utf-16.json': powerShell(JSON.stringify(configMap(undefined, 'json'), null, '\t')),
      'my app/in here/documents.yaml': `# top\n---\n---\n${map('one')}--- # next\n# nothing\n---\n${map('two')}---\n`,
      'my app/anchors.yaml': map(
        'anchors',
        '  labels: &all {a: "1", b: x}\ndata:\n  <<: *all\n  b: "no"\n  day: 2024-01-02\n',
      ),
      'my app/exported.yaml': await outputOf(
        kubectl(first, ['get', 'cm', '-n', other, '-l', 'made', '-o', 'yaml']),
      ).then((text) => text.replaceAll(other, saved)),
      'my app/README.md': '# Not a manifest',
      'my app/crlf.yaml~': 'nor: [this',
      'my app/.DS_Store': Buffer.from([0, 0, 0, 1]),
    });
    const flags = ['-R', '-f', 'my app', '-n', saved];
    const theirs = await outputOf(kubectl(first, ['create', '--dry-run=client', '-o', 'json', ...flags], { cwd }));
    writeFileSync(join(cwd, 'my app/._crlf.yaml'), Buffer.from([0, 5, 22, 7]));
    symlinkSync('someone@somewhere.123', join(cwd, 'my app/.#crlf.yaml'));
    await outputOf(hub.run(['apply', ...flags], { cwd }));

    const contents = (objects) =>
      Object.fromEntries(objects.map(({ metadata, data }) => [metadata.name, [metadata.labels, data]]));
    const expected = contents(readManifests(Buffer.from(theirs), 'kubectl').map(({ value }) => value));
    expect(Object.keys(expected)).toHaveLength(8);
    expect(contents(await hub.api.list(pathTo(configMap(saved, 'any'), { collection: true })))).toEqual(expected);
  });

  test('are refused with file, line and cause where they are ambiguous', async () => {
    const cwd = scratchFolder({
      'tab.yaml': powerShell(map('a', 'data:\n\tkey: value\n')),
      'twice.yaml': windows(map('a', 'data:\n  key: a\n  key: b\n')),
      'no.yaml': map('a', 'data:\n  country: no\n'),
      'agent.yaml': 'kind: AgentConfig\nhub:\n\turl: a\n',
    });
    const lines = ['apply -f tab.yaml', 'apply -f no.yaml,twice.yaml', 'apply -f no.yaml', 'agent --config agent.yaml'];
    expect(await Promise.all(lines.map((line) => errorOf(run(line, { cwd }))))).toEqual(
      [
        /tab.yaml:6: a tab/,
        /twice.yaml:7: .*already on line 6/,
        /no.yaml:6: .*data.country.*quotes/,
        /agent.yaml:3: a tab/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test('include a kubeconfig, a saved plan and a backup that PowerShell has copied', async () => {
    const cwd = scratchFolder({
      'map.yaml': map('planned'),
      kubeconfig: powerShell(readFileSync(hub.kubeconfig, 'utf8')),
      backup: powerShell(await hub.client.backup()),
    });
    await outputOf(run(`plan -f map.yaml -n ${ns} --out plan --kubeconfig kubeconfig`, { cwd }));
    writeFileSync(join(cwd, 'plan'), powerShell(readFileSync(join(cwd, 'plan'), 'utf8')));
    await outputOf(run('apply --plan plan', { cwd }));
    expect((await hub.api.get(configMap(ns, 'planned'))).data).toEqual({ text: 'grüß\ndich\n' });
    await outputOf(run('restore backup --dry-run', { cwd }));
  });
});
