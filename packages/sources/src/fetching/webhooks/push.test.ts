import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { pushAffects, readWebhook } from './push.ts';

const key = Buffer.alloc(32, 7);
const secret = `whsec_${key.toString('base64')}`;
const now = 1_700_000_000_000;
const urls = ['https://git.example.com/Acme/Shop.git', 'ssh://git@code.example.com:2222/Acme/Shop.git'];
const push = { urls, ref: 'refs/heads/main', defaultBranch: 'main' };

const hmac = (body) => createHmac('sha256', secret).update(body).digest('hex');
const repository = { clone_url: urls[0], ssh_url: urls[1], default_branch: 'main' };
const ofGitHub = JSON.stringify({ ref: push.ref, repository, message: 'é & 100%' });
const ofGitLab = JSON.stringify({
  event_name: 'push',
  ref: push.ref,
  project: { git_http_url: urls[0], git_ssh_url: urls[1], default_branch: 'main' },
});
const gitHub = (body, event = 'push') => ({
  body,
  'x-github-event': event,
  'x-hub-signature-256': `sha256=${hmac(body)}`,
});
const signedByGitLab = {
  body: ofGitLab,
  'x-gitlab-event': 'Push Hook',
  'webhook-id': 'one',
  'webhook-timestamp': `${now / 1000}`,
  'webhook-signature': `v1,older v1,${createHmac('sha256', key)
    .update(`one.${now / 1000}.${ofGitLab}`)
    .digest('base64')}`,
};
const read = ({ body, ...headers }, known = secret, at = now) =>
  readWebhook({ headers, body: Buffer.from(body) }, known, at);

test.each([
  ['GitHub', gitHub(ofGitHub)],
  ['GitHub, as a form', gitHub(`${new URLSearchParams({ payload: ofGitHub })}`)],
  ['Gitea', { body: ofGitHub, 'x-gitea-event': 'push', 'x-gitea-signature': hmac(ofGitHub) }],
  ['GitLab', { body: ofGitLab, 'x-gitlab-event': 'Push Hook', 'x-gitlab-token': secret }],
  ["GitLab's system hook", { body: ofGitLab, 'x-gitlab-event': 'System Hook', 'x-gitlab-token': secret }],
  ['GitLab, with a signing token', signedByGitLab],
])('a simulated push from %s is read with its secret, and with no other', (_, delivery) => {
  expect(read(delivery)).toEqual({ type: 'push', push });
  expect(read(delivery, 'whsec_b3RoZXI=')).toEqual({ type: 'unsigned' });
});

test('a changed body, an old signature, no signature and an empty secret prove nothing', () => {
  const answers = [
    read({ ...gitHub(ofGitHub), body: `${ofGitHub} ` }),
    read({ ...signedByGitLab, body: `${ofGitLab} ` }),
    read(signedByGitLab, secret, now + 301_000),
    read({ body: ofGitHub, 'x-github-event': 'push' }),
    read({ body: ofGitLab, 'x-gitlab-event': 'Push Hook', 'x-gitlab-token': '' }, ''),
  ];
  expect(answers).toEqual(Array(5).fill({ type: 'unsigned' }));
});

test('other events are ignored, and a deleted tag counts as a push', () => {
  expect(read(gitHub('{}', 'ping'))).toEqual({ type: 'ignored' });
  for (const body of ['{', 'null', '{"ref": 1}', '{"ref": "refs/heads/main"}'])
    expect(read(gitHub(body))).toEqual({ type: 'malformed' });
  expect(read(gitHub(JSON.stringify({ ref: 'v1', ref_type: 'tag', repository }), 'delete')).push.ref).toBe(
    'refs/tags/v1',
  );
});

test.each([
  ['https://git.example.com/acme/shop/', true],
  ['git@git.example.com:acme/shop.git', true],
  ['ssh://git@ssh.git.example.com:443/acme/shop', true],
  ['ssh://code.example.com:2222/acme/shop', true],
  ['https://git.example.com/acme/shop-db', false],
  ['https://git.example.com/acme', false],
  ['https://git.example.org/acme/shop', false],
  ['not a URL', false],
])('whether the push concerns %s is %s', (url, expected) => {
  expect(pushAffects(push, { url })).toBe(expected);
});

test.each([
  ['refs/heads/main', [undefined, 'main', 'refs/heads/main']],
  ['refs/heads/1.4.x', ['1.4.x']],
  ['refs/tags/v1.4.2', ['v1.4.2', '1.4.x']],
  ['refs/tags/v1.5.0', []],
])('a push to %s concerns the refs %j', (pushed, expected) => {
  const refs = [undefined, 'main', 'refs/heads/main', 'v1.4.2', '1.4.x', 'a'.repeat(40)];
  expect(refs.filter((ref) => pushAffects({ ...push, ref: pushed }, { url: urls[0], ref }))).toEqual(expected);
});
