import { mask, scrubSecretValues } from '@flotilla/core';
import { SourceError, type Location } from '../../source-error.ts';
import { originOf, type Chart } from '../loading/chart.ts';
import { blockedPrefix } from '../loading/schema.ts';
import { isPrelude, isTraced } from '../tracing/calls.ts';

const longestDetail = 2000;

/** One step of a template's stack, as Helm 3 and as Helm 4 print it. */
const framePattern =
  /(?<![^\s"])([^\s"]+):(\d+):\d+:?\s+executing "[^"]*" at <(.*?)>:\s+(?:error calling (?:include|tpl|or):\s+)?/gs;

/** Turns what Helm printed into an error that names the file and line, and quotes none of the secrets. */
export function helmError(stderr: string, chart: Chart, secrets: readonly string[]): SourceError {
  const message = stderr
    .slice(Math.max(stderr.search(/^Error: /m), 0))
    .replace(/^Error: /, '')
    .replace(/Use --debug flag.*/s, '')
    .trim();
  const { detail, location } = explain(message, chart);
  return new SourceError('RenderFailed', scrub(detail, secrets), location);
}

function explain(message: string, chart: Chart): { detail: string; location?: Location } {
  const at = (path = '', line?: string) => ({ file: originOf(chart, path), line: line ? Number(line) : undefined });

  const simple = /^(?:parse|execution) error at \((.+?):(\d+)(?::\d+)?\): (.*)/s.exec(message);
  if (simple) return { detail: simple[3] ?? '', location: at(simple[1], simple[2]) };

  const yaml = /^YAML parse error on (.+?): (?:error converting YAML to JSON: yaml: )?(.*)/s.exec(message);
  if (yaml) return { detail: `What this renders is not valid YAML: ${yaml[2]}`, location: at(yaml[1]) };

  const blocked = message.split(blockedPrefix)[1]?.match(/^[^\s"']+/)?.[0];
  if (blocked && /no URLLoader|unsupported protocol/.test(message)) {
    const url = blocked.replace(/^file:\/\/\//, '');
    return { detail: `A values.schema.json refers to ${url}, which a render may not load. Copy it into the schema.` };
  }

  const frames = [...message.matchAll(framePattern)];
  const last = frames.at(-1);
  if (!last) return { detail: message.replaceAll(blockedPrefix, '') };
  const inFiles = frames.filter(([, path = '']) => path.includes('/') && !isPrelude(path));
  const [outermost, innermost] = [inFiles.at(0), inFiles.at(-1)].map((frame) => frame && at(frame[1], frame[2]));
  const cause = message
    .slice(last.index + last[0].length)
    .replace(/^cannot parse template ".*": template: gotpl:\d+/s, 'The text given to tpl is no template');
  const expression = isPrelude(last[1] ?? '') || isTraced(last[3] ?? '') ? '' : `At ${last[3]}: `;
  const caller = outermost && inFiles.length > 1 ? ` (reached from ${outermost.file}:${outermost.line})` : '';
  return { detail: expression + cause + caller, location: innermost };
}

/** Parsers quote only a piece of what they stumble over, so a quoted piece of a secret is masked too. */
function scrub(text: string, secrets: readonly string[]): string {
  const data = Object.fromEntries(secrets.map((secret, index) => [index, Buffer.from(secret).toString('base64')]));
  const asSecret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'values' }, data };
  return scrubSecretValues(text, asSecret)
    .slice(0, longestDetail)
    .replace(/(["'`])([^\n]{3,}?)(?:\.\.\.)?\1/g, (quoted, quote, piece) =>
      secrets.some((secret) => secret.includes(piece)) ? `${quote}${mask}${quote}` : quoted,
    );
}
