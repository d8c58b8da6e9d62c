import { expect, it } from 'vitest';
import { instrument } from './instrument.ts';

/** Writes a note as <name>, and the helper for an argument as @name. */
const traced = (template) =>
  instrument(template)
    .replace(/\(lookup "\S+" "Call" "" "(\w+)\."\)/g, '<$1>')
    .replace(/include "flotilla.dev\/(\w+)"/g, '@$1');

it.each([
  ['{{ randAlpha 3 | upper }}', '{{  or <generated> (randAlpha 3 | upper) }}'],
  ['{{-\nuuidv4 -}}', '{{-\n or <generated> (uuidv4) -}}'],
  ['{{ or .a (now).Year }}', '{{ or .a ( or <generated> (now)).Year }}'],
  ['{{ else if.Release.Revision}}', '{{ else if or <revision> (.Release.Revision)}}'],
  ['{{ range $i, $a := $c.APIVersions }}', '{{ range $i, $a :=  or <allApis> ($c.APIVersions) }}'],
  ['{{ template "a" now }}', '{{ template "a"  or <generated> (now) }}'],
  ['{{ $.Files.Get (a "}}").b | c }}', '{{ $.Files.Get (@files (a "}}").b) | c }}'],
  ['{{ tpl (.Files.Get `a`) . }}', '{{ tpl (@template (.Files.Get (@files `a`))) . }}'],
  ['{{ $f := .Files }}', '{{ $f :=  or <allFiles> (.Files) }}'],
  [`{{/* " */}}{{ print '"' "\\"" now }}`, `{{/* " */}}{{  or <generated> (print '"' "\\"" now) }}`],
])('%s', (template, expected) => {
  expect(traced(template)).toBe(expected);
});

it.each([
  'now: uuidv4',
  '{{ "unclosed\\" now }}',
  '{{ .Values.now }} {{ $now }} {{ "now" }} {{ nowhere }} {{ (a).now }} {{ .éago }}',
  '{{ `{{ now }}` }}',
  '{{- /* }} {{ now }} */ -}}',
  '{{ dict "Capabilities" .Capabilities "Release" .Release }}',
])('leaves %s alone', (template) => {
  expect(instrument(template)).toBe(template);
});
