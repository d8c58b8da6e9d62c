import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { readDocuments } from '@flotilla/core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../programs/programs.fixture.ts';
import { TreeReader } from '../reading/tree-reader.ts';
import { contextWith, failureOf, repositoryUrl, treeWith } from '../reading/trees.fixture.ts';
import { readDecrypted } from './decrypt.ts';
import { ageKey, encrypt, newAgeKey, onlyData } from './sops.fixture.ts';

async function read(content, { name = 'file', ...options } = {}) {
  const reader = new TreeReader(treeWith({ [name]: content }));
  const ageKeys = (url) => (url === repositoryUrl ? [ageKey.text] : []);
  return (await readDecrypted(reader, await reader.require(name), contextWith({ ageKeys, ...options }))).bytes;
}

const secret = `# about hunter2
apiVersion: v1
kind: Secret
metadata:
    name: db
    annotations:
        note: hunter2
type: Opaque
data:
    password: aHVudGVyMg==
stringData:
    "9": "yes"
    "1": hunter2
`;
const plain = {
  yaml: `${secret}---\nmode: 420\n`,
  json: '{\n\t"9": "hunter2",\n\t"1": {\n\t\t"sops": true\n\t}\n}\n',
  dotenv: '#about hunter2\nPASSWORD=hunter2 \\n=x\nUSER_unencrypted=me\n',
  binary: Buffer.from('hunter2\xff\0\r\n', 'latin1'),
};
const formats = Object.keys(plain);
const encrypted = Object.fromEntries(formats.map((format) => [format, encrypt(plain[format], format)]));

test.each(formats)('a file in %s form is decrypted, however it was saved since', async (format) => {
  const windows = `\uFEFF${encrypted[format].replaceAll('\n', '\r\n')}`;
  for (const content of [encrypted[format], windows, Buffer.from(windows, 'utf16le')])
    expect((await read(content)).toString('latin1')).toBe(plain[format].toString('latin1'));
});

test('a file that only speaks of SOPS stays as it is', async () => {
  const text = 'Values look like [ENC[AES256_GCM,data:...';
  expect(String(await read(text, { ageKeys: () => [] }))).toBe(text);
});

test('any of several keys may fit, in a key file as Windows saves it', async () => {
  const ageKeys = () => [newAgeKey().text, `\uFEFF${ageKey.text.match(/AGE-.*/)[0]}\r\n`];
  expect(String(await read(encrypted.yaml, { ageKeys }))).toBe(plain.yaml);
});

describe('a file that cannot be decrypted', () => {
  test.each([
    ['no key', encrypted.yaml, () => [], `no age key for ${repositoryUrl}; add the key of ${ageKey.recipient}`],
    ['a key for a plugin', encrypted.yaml, () => ['AGE-PLUGIN-X-1QQ'], 'there is no age key'],
    ['another key', encrypted.dotenv, () => [newAgeKey().text], 'do not open it'],
    ['an edit', encrypt(secret, 'yaml', onlyData).replace('name: db', 'name: x'), undefined, 'integrity check'],
    ['a changed type, which sops quotes', encrypted.binary.replace('type:str', 'type:int'), undefined, 'integrity'],
    ['no age recipient', encrypted.yaml.replaceAll(' age:', ' pgp:'), undefined, 'has no age recipient'],
    ['a plain document after it', `${encrypted.yaml}---\na: b\n`, undefined, 'not encrypted together'],
    ['the INI form', encrypt('[a]\nb = hunter2\n', 'ini'), undefined, 'INI form is not supported'],
    ['two sets of metadata', encrypted.json.replace('{', '{"sops": {},'), undefined, 'must be the last'],
  ])('fails with the cause: %s', async (_, content, ageKeys, cause) => {
    const failure = await failureOf(read(content, ageKeys && { ageKeys }));
    expect(failure).toMatch(/^DecryptionFailed: file: /);
    expect(failure).toContain(cause);
    expect(failure).not.toMatch(/hunter2|AGE-SECRET/);
  });

  test('fails for a caller who gets placeholders too', async () => {
    expect(await failureOf(read(encrypted.yaml, { redact: true, ageKeys: () => [] }))).toMatch('no age key');
  });
});

test.each(formats)('no key service is contacted, whatever the metadata of %s names', async (format) => {
  let requests = 0;
  // A simulated Vault, which takes any key and never gives one back.
  const vault = createServer((request, response) => {
    requests++;
    response.writeHead(request.url.includes('/encrypt/') ? 200 : 400).end('{"data": {"ciphertext": "vault:v1:x"}}');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void vault.close());
  await once(vault, 'listening');
  const key = { vault_address: `http://127.0.0.1:${vault.address().port}`, engine_path: 'sops', key_name: 'k' };
  const keys = [{ ...key, created_at: '2020-01-01T00:00:00Z', enc: 'vault:v1:x' }];
  const content =
    {
      yaml: () => encrypted.yaml.replaceAll('\nsops:\n', `$&    hc_vault: ${JSON.stringify(keys)}\n`),
      dotenv: () =>
        encrypted.dotenv +
        Object.entries(keys[0])
          .map(([field, value]) => `sops_hc_vault__list_0__map_${field}=${value}\n`)
          .join(''),
    }[format]?.() ?? encrypted[format].replace('"age":', `"hc_vault": ${JSON.stringify(keys)}, $&`);

  expect(await failureOf(read(content, { ageKeys: () => [newAgeKey().text] }))).toMatch('do not open it');
  expect(await read(content)).toEqual(Buffer.from(plain[format]));
  expect(requests).toBe(0);
});

test.each(['yaml', 'dotenv'])(
  'key groups of %s open with enough age keys, beside a group of another kind',
  async (format) => {
    const [other, second] = [newAgeKey(), newAgeKey()];
    const groups = [other, ageKey, second].map(({ recipient }) => ({ age: [recipient] }));
    const rules = JSON.stringify({ creation_rules: [{ shamir_threshold: 2, key_groups: groups }] });
    const content = encrypt(plain[format], format, [], join(folderWith({ rules }), 'rules')).replaceAll(
      /(?<=key_groups:\s+- |key_groups__list_0__map_)age/g,
      'pgp',
    );
    expect(content).toContain('pgp');
    expect(String(await read(content, { ageKeys: () => [ageKey.text, second.text] }))).toBe(plain[format]);
    expect(await failureOf(read(content))).toMatch('do not open it');
  },
);

describe('placeholders', () => {
  const documents = async (content, name = 'file') => readDocuments(await read(content, { redact: true, name }), name);
  const masked = (note) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'db', annotations: { note } },
    type: 'Opaque',
    data: { password: btoa('redacted') },
    stringData: { 9: 'redacted', 1: 'redacted' },
  });

  test('stand for what was encrypted, but not for what names an object', async () => {
    expect(await documents(encrypt(secret, 'yaml', onlyData))).toEqual([masked('hunter2')]);
    expect(await documents(encrypted.yaml)).toEqual([masked('redacted'), { mode: 1 }]);
    expect(await documents(encrypt(secret, 'binary'))).toEqual([masked('redacted')]);
  });

  test.each([
    ['json', plain.json, '{"1":{"sops":false},"9":"redacted"}'],
    ['dotenv', plain.dotenv, 'PASSWORD=redacted\nUSER_unencrypted=me\n'],
    ['binary', plain.binary, 'redacted'],
    ['binary', 'hunter2: hunter2', '{}'],
    ['yaml', 'kind: hunter2\nmetadata: {name: hunter2}', 'kind: redacted\nmetadata:\n  name: redacted\n'],
  ])('keep the form of %s', async (format, text, expected) => {
    expect(String(await read(encrypt(text, format), { redact: true }))).toBe(expected);
  });
});
