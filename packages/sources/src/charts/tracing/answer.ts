import type { JsonObject } from '@flotilla/core';
import { parseCall } from './calls.ts';
import { instrument } from './instrument.ts';
import { isNote, type Trace } from './trace.ts';

/** What the templates of one render are told. */
export interface Briefing {
  revision: number;
  /** The part of the values in which numbers are integers. */
  integers: JsonObject;
  /** Parts of the values that `tpl` must print as they are. */
  verbatim: readonly string[];
}

/** Answers one call from a traced template. Undefined is "not found", which a template sees as empty. */
export function answerCall(name: string, trace: Trace, briefing: Briefing): JsonObject | undefined {
  const { verb, argument } = parseCall(name);
  if (verb === 'start') return { revision: briefing.revision, integers: briefing.integers };
  if (verb === 'template') return { text: tracedText(argument, briefing.verbatim).toString('base64') };
  if (verb === 'api') trace.noteApi(argument.toString());
  if (verb === 'files') trace.noteFiles(argument.toString());
  if (isNote(verb)) trace.note(verb);
  return undefined;
}

/** The text that `tpl` is about to run. It need not be UTF-8, and Latin-1 keeps every byte. */
function tracedText(bytes: Buffer, verbatim: readonly string[]): Buffer {
  const text = verbatim
    .map((part) => Buffer.from(part).toString('latin1'))
    .reduce((whole, part) => whole.split(part).join(part.replaceAll('{{', '{{`{{`}}')), bytes.toString('latin1'));
  return Buffer.from(instrument(text), 'latin1');
}
