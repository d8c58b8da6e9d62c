import { describeRef, Fault, roles, type ObjectRef, type Role } from '@flotilla/core';
import type { Draft } from '@flotilla/store';

/** Whoever a request acts for. */
export interface Caller {
  name: string;
  role: Role;
  /** Present for a namespace-scoped token: the only namespaces that it reaches. */
  namespaces?: readonly string[];
  /** The hash of its stored token. Absent for the bootstrap admin. */
  hash?: string;
}

/** The holder of the token in the data folder. */
export const bootstrapAdmin: Caller = { name: 'admin', role: 'admin' };

/** Who makes a change, in which draft, and when. */
export interface CallerContext {
  draft: Draft;
  caller: Caller;
  now: number;
}

/** A Forbidden that is audited. Its message goes into the audit log, so it must hold names and no values. */
export class Refusal extends Fault {
  constructor(
    message: string,
    readonly objects: readonly ObjectRef[] = [],
  ) {
    super('Forbidden', message);
  }
}

export function hasRole({ role }: Caller, least: Role): boolean {
  return roles.indexOf(role) >= roles.indexOf(least);
}

export function seesSecrets(caller: Caller): boolean {
  return hasRole(caller, 'editor');
}

/** @param namespace Empty for what is cluster-scoped, which no namespace-scoped caller reaches. */
export function reaches({ namespaces }: Caller, { namespace }: { namespace: string }): boolean {
  return namespaces?.includes(namespace) ?? true;
}

/** @param action What follows "may not". */
export function requireRole(caller: Caller, least: Role, action: string, objects?: readonly ObjectRef[]): void {
  if (hasRole(caller, least)) return;
  throw new Refusal(
    `The token ${caller.name} has the role ${caller.role}, and may not ${action}. That is forbidden below the role ${least}.`,
    objects,
  );
}

export function outOfReach({ name, namespaces = [] }: Caller, what: string, objects?: readonly ObjectRef[]): Refusal {
  const own = `the namespace${namespaces.length === 1 ? '' : 's'} ${namespaces.join(', ')}`;
  return new Refusal(`The token ${name} is limited to ${own}, so ${what} is forbidden.`, objects);
}

/** For an object that the caller named. Call it before any look-up, so that the answer does not reveal what exists. */
export function requireReach(caller: Caller, ref: ObjectRef): void {
  if (!reaches(caller, ref)) throw outOfReach(caller, describeRef(ref), [ref]);
}

export function requireNamespace(caller: Caller, namespace: string | undefined): void {
  if (namespace !== undefined && !reaches(caller, { namespace }))
    throw outOfReach(caller, namespace ? `the namespace ${namespace}` : 'what is cluster-scoped');
}
