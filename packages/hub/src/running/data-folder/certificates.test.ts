import { X509Certificate } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { ownCertificate } from './certificates.ts';
import { userCertificate } from './user-certificate.ts';

const folder = mkdtempSync(join(tmpdir(), 'flotilla-certificates-'));
afterAll(() => rmSync(folder, { recursive: true }));

const inDays = (days) => Date.now() + days * 86_400_000;
const log = { warn: vi.fn() };
const sourceFor = (name, hosts = ['localhost']) => ownCertificate(join(folder, `${name}.pem`), hosts, log);
const endOf = (pem) => Date.parse(new X509Certificate(pem).validTo);

function isSignedBy({ cert }, authority) {
  const [leaf, issuer] = [new X509Certificate(cert), new X509Certificate(authority)];
  return leaf.checkIssued(issuer) && leaf.verify(issuer.publicKey);
}

function filesOf(name, texts) {
  const entries = Object.entries(texts).map(([part, text]) => {
    writeFileSync(join(folder, `${name}.${part}`), text);
    return [part, join(folder, `${name}.${part}`)];
  });
  return Object.fromEntries(entries);
}

test('its own certificate is kept until it is due, and then renewed under the same authority', async () => {
  const source = sourceFor('renewed');
  const first = await source(undefined, inDays(0));
  expect(await source(first, inDays(59))).toBe(first);
  const second = await source(first, inDays(61));
  expect(endOf(second.cert)).toBeGreaterThan(inDays(150));
  expect(second.authority).toBe(first.authority);
});

test('a renewed authority signs what clients with the earlier one accept', async () => {
  const source = sourceFor('aged');
  const first = await source(undefined, inDays(0));
  const later = await source(first, inDays(2000));
  expect(endOf(later.authority)).toBeGreaterThan(inDays(5000));
  expect([isSignedBy(later, first.authority), isSignedBy(later, later.authority)]).toEqual([true, true]);
  expect(log.warn).toHaveBeenCalledWith(expect.stringContaining('renewed its authority'));
});

test('a damaged authority is named', async () => {
  writeFileSync(join(folder, 'damaged.pem'), 'nonsense');
  await expect(sourceFor('damaged')(undefined, inDays(0))).rejects.toThrow('damaged.pem is damaged');
});

test("a user's certificate gives clients an authority and a name that fit it", async () => {
  const { cert, key, authority } = await sourceFor('users', ['hub.example.com'])(undefined, inDays(0));
  const load = (texts, host = 'hub.example.com') => userCertificate(filesOf('good', texts), host)(undefined, inDays(0));
  const trusted = async (texts) => (await load(texts)).authority.trim();
  expect(await trusted({ cert, key, ca: authority })).toBe(authority.trim());
  expect(await trusted({ cert: `${cert}\n${authority}`, key })).toBe(authority.trim());
  expect(await trusted({ cert, key })).toBe(cert.trim());
  expect((await load({ cert, key })).serverName).toBeUndefined();
  expect((await load({ cert, key }, '127.0.0.1')).serverName).toBe('hub.example.com');
});

test('one that cannot be served is refused by its cause', async () => {
  const { cert, key } = await sourceFor('one', ['10.0.0.1'])(undefined, inDays(0));
  const other = await sourceFor('other')(undefined, inDays(0));
  const load = (texts, days = 0) => userCertificate(filesOf('bad', texts), '127.0.0.1')(undefined, inDays(days));
  await expect(load({ cert: key, key })).rejects.toThrow('holds no certificate');
  await expect(load({ cert, key: cert })).rejects.toThrow('--tls-key');
  await expect(load({ cert, key: other.key })).rejects.toThrow('does not belong to the key');
  await expect(load({ cert, key, ca: other.authority })).rejects.toThrow('was not signed by');
  await expect(load({ cert, key }, 100)).rejects.toThrow('expired on');
  await expect(load({ cert, key })).rejects.toThrow('is not for 127.0.0.1');
});
