/** The process that parses large inputs. It takes a ReadTask on its standard input. */
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { deserialize } from 'node:v8';
import { SourceError } from '../source-error.ts';
import { encodeFailure, encodeManifest } from './messages.ts';
import { readFiles, type ReadTask } from './read-files.ts';

function* messagesFor(task: ReadTask): Generator<string> {
  try {
    for (const manifest of readFiles(task)) yield encodeManifest(manifest);
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    yield encodeFailure(error);
  }
}

await pipeline(messagesFor(deserialize(await buffer(process.stdin))), process.stdout);
