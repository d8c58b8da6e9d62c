import type { Reader } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { Fleet } from './placement/fleet.ts';

/** All that a decision reads: the state, the time, and a source of IDs. */
export interface Context {
  reader: Reader;
  fleet: Fleet;
  now: number;
  newId(): string;
}

export function contextFor(reader: Reader): Context {
  return { reader, fleet: new Fleet(reader), now: Date.now(), newId: uuid };
}
