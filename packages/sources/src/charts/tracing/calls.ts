import type { Note } from './trace.ts';

/**
 * `lookup` is a template's only way to speak to the outside. So the traced templates look up objects of this made-up
 * kind, which discovery does not list. An object's name is `VERB.ARGUMENT`, with the argument in base64.
 */
export const callKind = { apiVersion: 'render.flotilla.dev/v1', kind: 'Call', plural: 'calls' };

/** The kinds of argument that a template reports. */
export type Argument = 'api' | 'files' | 'template';

const lookup = `lookup "${callKind.apiVersion}" "${callKind.kind}" ""`;
const lookupOfDot = (verb: Argument) => `${lookup} (b64enc . | replace "/" "_" | print "${verb}.")`;

/** An operand that reports the note, and is empty. */
export const noteCall = (note: Note) => `(${lookup} "${note}.")`;

/** A command that reports the operand after it, and gives what to use in its place. */
export const argumentCall = (argument: Argument) => `include "flotilla.dev/${argument}"`;

export function parseCall(name: string): { verb: string; argument: Buffer } {
  const [verb = '', argument = ''] = name.split('.');
  return { verb, argument: Buffer.from(argument, 'base64') };
}

/**
 * The template that runs before all others, and prints nothing. It holds the helpers of `argumentCall`, and sets
 * what no flag of `helm template` can: the revision, and integers that are not given on the command line.
 */
export const prelude = `
{{- define "flotilla.dev/api" }}{{ $_ := ${lookupOfDot('api')} }}{{ . }}{{ end }}
{{- define "flotilla.dev/files" }}{{ $_ := ${lookupOfDot('files')} }}{{ . }}{{ end }}
{{- define "flotilla.dev/template" }}
  {{- if contains "{{" . }}{{ (${lookupOfDot('template')}).text | b64dec }}{{ else }}{{ . }}{{ end }}
{{- end }}
{{- define "flotilla.dev/integers" }}
  {{- $_ := mergeOverwrite .chart.Values .integers }}
  {{- range .chart.Subcharts }}
    {{- include "flotilla.dev/integers" (dict "chart" . "integers" (pick $.integers "global")) }}
  {{- end }}
{{- end }}
{{- $start := ${lookup} "start." }}
{{- $_ := set .Release "Revision" (int $start.revision) }}
{{- $_ := set .Release "IsInstall" (eq $start.revision 1) }}
{{- $_ := set .Release "IsUpgrade" (ne $start.revision 1) }}
{{- include "flotilla.dev/integers" (dict "chart" . "integers" $start.integers) }}
`;

const preludeName = 'flotilla-prelude.yaml';

/** Helm runs the template with the deepest path first. */
export function preludePath(otherPaths: Iterable<string>): string {
  let depth = 0;
  for (const path of otherPaths) depth = Math.max(depth, path.split('/').length);
  return `templates/${'0/'.repeat(depth)}${preludeName}`;
}

export const isPrelude = (path: string) => path.endsWith(`/${preludeName}`);

/** Whether an expression that Helm quotes is not as its author wrote it. */
export const isTraced = (expression: string) => expression.includes('flotilla.dev/');
