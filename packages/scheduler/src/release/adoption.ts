import { keyOf, refOf } from '@flotilla/core';
import { workKey, type Reader, type Source } from '@flotilla/store';

/** Whether `--adopt` covers this cluster. Where the template names no cluster, it covers those that it has reached. */
export function adopts(reader: Reader, { adopt, body }: NonNullable<Source['template']>, cluster: string): boolean {
  if (adopt === true) return reader.get('works', workKey(cluster, keyOf(refOf(body))))?.options.overwrite === true;
  return adopt?.includes(reader.get('members', cluster)?.id ?? '') ?? false;
}
