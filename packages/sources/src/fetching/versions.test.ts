import { expect, test } from 'vitest';
import { findProgram, folderWith } from '../programs/programs.fixture.ts';
import { runProgram } from '../programs/run-program.ts';
import { bestVersion, isRange, satisfies } from './versions.ts';

test('ranges mean what they mean to the real Helm', async () => {
  const operators = ['', '=', '!=', '>', '<', '>=', '=>', '<=', '=<', '~', '~>', '^', '>= '];
  const bases = '0 0.0 0.0.0 0.0.3 0.2 0.2.3 1 1.x 1.X.x 1.2 1.2.* v1.2.3 1.2.3-0 1.2.3-rc.2 1.2.3+b'.split(' ');
  const ranges = [
    ...operators.flatMap((operator) => bases.map((base) => `${operator}${base}`)),
    ...'*;x;>=*;1.2.x-0;>=1.2, <2;>=1 <2 !=1.2.3;1.2 - 1.3;0.2.3 - 1.2.3;^0.2 || ~1.3'.split(';'),
    ...'>=1.0.0-0, <2;>=1.0.0-0 || 2.x;>=1.0.0-0 <=1.2;>=1.0.0-0 >1.2; >= 1.2 , < 1.3 '.split(';'),
  ];
  const versions = [
    ...'0.0.0 0.0.3 0.0.4 0.1.0 0.2.3 0.2.9 0.3.0 1 1.2 1.2.0-rc.1 1.2.3-rc.1 1.2.3-rc.10 1.2.3 v1.2.3+c'.split(' '),
    ...'1.2.4 1.02.5 1.3.0-rc.1 1.3.0 1.10.0 2.0.0-rc.1 2.0.0'.split(' '),
  ];
  const chart = folderWith({
    'Chart.yaml': '{apiVersion: v2, name: ranges, version: 1.0.0}',
    'values.yaml': JSON.stringify({ ranges, versions }),
    'templates/answers.yaml': `{{ range $range := .Values.ranges }}
# {{ $range }}:{{ range $.Values.versions }}{{ if semverCompare $range . }} {{ . }}{{ end }}{{ end }};{{ end }}
kind: Answers`,
  });
  const { stdout, stderr } = await runProgram(await findProgram('helm'), ['template', chart], { timeoutMs: 60_000 });
  const ours = ranges.map((range) => [`# ${range}:`, ...versions.filter((version) => satisfies(version, range))]);
  expect(
    ours.map((words) => `${words.join(' ')};`),
    stderr,
  ).toEqual(stdout.toString().match(/^# .*;$/gm));
});

test('the best version is the exact one, else the highest', () => {
  const versions = ['1.9.0', 'nightly', '1.10.0+b', '1.10.0+a', '2.0.0-rc.1', '1.x.0'];
  const chosen = ['*', '1.10.0+a', '1.9', '>=1-0', 'nightly', '3.x'].map((range) => bestVersion(versions, range));
  expect(chosen).toEqual(['1.10.0+b', '1.10.0+a', '1.9.0', '2.0.0-rc.1', 'nightly', undefined]);
});

test.each(['latest', '', '>=', '1.2.3.4', '1 ||', '<>1'])('%j is refused as a range', (range) => {
  expect(() => satisfies('1.0.0', range)).toThrow('is not a version or a range');
});

test('only a ref with an operator or a wildcard is a range', () => {
  const refs = ['1.4.x', 'v1.x', '*', '^1', '1 - 2', 'v1.4', '1.4.2', 'x', 'main', 'main~1', '1.0.0-rc.x'];
  expect(refs.filter(isRange)).toEqual(['1.4.x', 'v1.x', '*', '^1', '1 - 2']);
});
