import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { deployment, edited, hubForFile, members, pathTo, proxyForFile, Scenario, secret } from './harness/index.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });
const scenario = (rules) => new Scenario(hub, proxy, rules);

describe.concurrent('a refused patch, of which the member quotes the whole object', () => {
  /** Sends a field that the member does not know, as one of a newer Kubernetes would be. */
  async function failure(s, object) {
    await hub.client.apply([object], { app: s.ns, fieldValidation: 'Ignore' });
    await vi.waitFor(async () => expect((await s.targetOf(object)).state).toBe('Failed'), 60_000);
    return (await s.targetOf(object)).message;
  }

  test('names its cause, and needs one dry run to show that the manifest is at fault', async () => {
    const s = scenario({ strategy: 'MergePatch' });
    const web = deployment(s.ns, 'web', { image: 'x'.repeat(2000) });
    await s.deploy(web);
    expect(
      await failure(
        s,
        edited(web, ({ spec }) => (spec.newer = 1)),
      ),
    ).toContain('unknown field "spec.newer"');
    expect(s.verbs(web)).toEqual(['APPLY', 'MERGE', 'MERGE']);
  });

  test('shows no value that another writer has put in a Secret', async () => {
    const s = scenario({ strategy: 'MergePatch' });
    const login = secret(s.ns, 'login', { ours: 'our-password' });
    await s.deploy(login);
    await member.patch(login, { stringData: { theirs: 'their-password' } });
    const message = await failure(s, { ...login, newer: true });
    expect(message).not.toContain(btoa('their-password'));
    expect(message).toContain('unknown field "newer"');
  });
});

test("a webhook (simulated) that quotes a Secret's old value gives it away to nobody", async () => {
  const s = scenario({});
  const login = (password) => secret(s.ns, 'login', { password });
  await s.deploy(login('old-password'));
  const denial = '"old-password-2" is too like "old-password"';
  onTestFinished(proxy.intercept('PATCH', pathTo(login('')), ({ refuse }) => refuse(400, denial)));
  expect(await s.failure(login('old-password-2'))).toBe('"***" is too like "***"');
});

test("a webhook's (simulated) 422 for a busy object is not taken for a conflict", async () => {
  const s = scenario({});
  await s.deploy(deployment(s.ns, 'web'));
  const next = deployment(s.ns, 'web', { image: 'unsigned' });
  const denial = 'admission webhook "images.example.com" denied the request: not signed';
  let beats = 0;
  onTestFinished(
    proxy.intercept('PATCH', pathTo(next), async ({ body, forward, refuse }) => {
      await member.patch(`${pathTo(next)}/status`, { status: { collisionCount: ++beats } });
      // Validating admission comes after the check of the version.
      if (String(body).startsWith('[') && String(body).includes('unsigned')) refuse(422, denial);
      else await forward();
    }),
  );
  expect(await s.failure(next)).toBe(denial);
});
