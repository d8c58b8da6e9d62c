import { limits, type ParsedManifest } from '@flotilla/core';
import { runProgram } from '../programs/run-program.ts';
import type { RenderContext } from '../reading/context.ts';
import { parseManifests } from '../reading/parse.ts';
import { SourceError } from '../source-error.ts';
import type { Stage } from './stage.ts';

/** No URL is staged. Should one get through, this proxy cannot be reached, and with no PATH there is no git. */
const offline = { HTTP_PROXY: 'http://127.0.0.1:0', HTTPS_PROXY: 'http://127.0.0.1:0' };

/**
 * Builds a staged folder. kustomize's defaults stay on: no plugins, and no file from outside a kustomization's folder.
 * @param file What messages call the kustomization.
 */
export async function runKustomize(
  stage: Stage,
  folder: string,
  file: string,
  context: RenderContext,
): Promise<ParsedManifest[]> {
  const { signal } = context;
  const program = await context.findProgram('kustomize');
  const { code, stdout, stderr } = await runProgram(program, ['build', folder], {
    env: offline,
    timeoutMs: limits.renderMs,
    signal,
  });
  if (code !== 0) throw new SourceError('RenderFailed', `kustomize: ${stage.withRealNames(causeIn(stderr))}`, { file });
  return parseManifests([{ name: `${file} (as kustomize built it)`, bytes: stdout }], signal);
}

/** The parts of kustomize's errors that repeat its input, which may be a Secret, or that only say how it got there. */
const omitted = [
  / with config: `[^]*`/g,
  /\s*node contents:[^]*/g,
  /(?<=literal sources?) [^]*/g,
  /(?<=invalid utf8 bytes| is out of bounds) [^]*/g,
  /(?<=\[patch): ".*"(?=\])/g,
  /map\[\w+( \{\})?\]interface \{\}\{.*\}: /g,
  // An address in memory would make the same mistake read differently each time.
  / &\{0x[^}]*\}/g,
  /(?<=missing metadata\.name) in object .*/g,
  /accumulation err='accumulating resources from '[^']*': '[^']*' must resolve to a file': /g,
  /(accumulating (resources|components)|accumulateDirectory|recursed accumulation of path '[^']*'): "?(?=accumulat|recursed)/g,
];

function causeIn(stderr: string): string {
  const [, error] = /^(?:Error|panic): ([^]*)/m.exec(stderr) ?? [];
  if (error === undefined) return 'it ended without saying why';
  // After a first line that ends in a colon, the second has the cause. Later lines are input.
  const short = omitted.reduce((text, part) => text.replace(part, ''), error).replace(/:\n\s*/, ': ');
  return short
    .trim()
    .replace(/\n[^]*/, '')
    .slice(0, 2000);
}
