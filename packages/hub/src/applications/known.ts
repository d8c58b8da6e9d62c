import { applicationKey, Fault } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { templatesNamedBy } from '../status/fleet-status.ts';

/** A deleted application is known for as long as anything of it is on a member. */
export function requireApplication(reader: Reader, app: string): void {
  if (reader.get('objects', applicationKey(app)) || templatesNamedBy(reader, { app }).length > 0) return;
  throw new Fault('NotFound', `There is no application named ${app}. See flotilla get apps.`);
}
