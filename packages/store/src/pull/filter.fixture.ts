import { Readable, type Transform } from 'node:stream';
import { messageOf } from '@flotilla/core';

/** What a filter passes on of a text that arrives in chunks of this size, and its error if it fails. */
export async function through(filter: Transform, text: string, chunkSize: number) {
  const chunks = [...text.matchAll(new RegExp(`.{1,${chunkSize}}`, 'gs'))].map(([chunk]) => Buffer.from(chunk));
  let passed = '';
  try {
    for await (const chunk of Readable.from(chunks).pipe(filter)) passed += String(chunk);
    return { passed };
  } catch (error) {
    return { passed, error: messageOf(error) };
  }
}
