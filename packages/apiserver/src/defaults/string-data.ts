import { isSecret, mapAt, omitAt, valueAt, withStringDataEncoded, type Json, type Resource } from '@flotilla/core';

/* A Secret is stored as it was written, but clients look for all its values under `data`. */

/** A Secret as a read shows it: what is in `stringData` is in `data` as well. */
export function withEncodedText(body: Resource): Resource {
  const encoded = withStringDataEncoded(body);
  return encoded === body ? body : { ...body, data: encoded.data };
}

/**
 * Undoes `withEncodedText` for a Secret that was read and sent back. A changed value in `data` removes that key from
 * `stringData`, which would override it. A key that is dropped from `stringData` alone stays in `data`, as on a cluster,
 * unless the client's file lacks it too.
 * @param file What `kubectl apply` is applying with this write.
 */
export function withoutEncodedText(sent: Resource, stored: Resource, file: Json | undefined): Resource {
  if (!isSecret(stored)) return sent;
  const shown = withEncodedText(stored);
  const data = new Map(Object.entries(mapAt(sent, 'data')));
  const [echoed, overruled]: [string[], string[]] = [[], []];
  for (const [key, text] of Object.entries(mapAt(stored, 'stringData'))) {
    const [value, sentText] = [data.get(key), valueAt(sent, 'stringData', key)];
    if (value === undefined || value === valueAt(stored, 'data', key)) continue;
    if (value !== valueAt(shown, 'data', key)) {
      if (sentText === text) overruled.push(key);
    } else if (sentText !== undefined || (file && valueAt(file, 'data', key) === undefined)) echoed.push(key);
  }
  if (echoed.length + overruled.length === 0) return sent;
  for (const key of echoed) data.set(key, valueAt(stored, 'data', key));
  const restored = { ...sent, data: Object.fromEntries(data) };
  const absent = echoed.filter((key) => data.get(key) === undefined);
  const { apiVersion, kind, metadata } = sent;
  return { ...omitAt(omitAt(restored, ['data'], absent), ['stringData'], overruled), apiVersion, kind, metadata };
}
