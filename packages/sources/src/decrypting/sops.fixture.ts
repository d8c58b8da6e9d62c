import { execFileSync } from 'node:child_process';
import { findProgram } from '../programs/programs.fixture.ts';

const [sops, keygen] = [await findProgram('sops'), await findProgram('age-keygen')];

export function newAgeKey() {
  const text = execFileSync(keygen, { stdio: 'pipe' }).toString();
  return { text, recipient: /age1\w+/.exec(text)[0] };
}

export const ageKey = newAgeKey();

export const onlyData = ['--encrypted-regex', '^(data|stringData)$'];

/** Encrypts with the real sops, for `ageKey` or by the rules in the file `config`. */
export function encrypt(input, format = 'yaml', flags = [], config = '') {
  const keys = config
    ? ['--config', config, 'encrypt']
    : ['--config', '/dev/null', 'encrypt', '--age', ageKey.recipient];
  const types = ['--input-type', format, '--output-type', format, '--filename-override', 'file'];
  return execFileSync(sops, [...keys, ...types, ...flags], { input, stdio: 'pipe' }).toString();
}
