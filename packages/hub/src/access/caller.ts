import { describeRef, Fault, roles, type ObjectRef, type Role } from '@flotilla/core';

/** Whoever a request acts for. */
export interface Caller {
  name: string;
  role: Role;
  /** Absent if there is no limit. */
  namespaces?: readonly string[];
  /** Of its stored token. The token in the data folder has none. */
  hash?: string;
}

/** The holder of the token in the data folder. */
export const founder: Caller = { name: 'admin', role: 'admin' };

/** A caller was not allowed something. Its message goes into the audit log, so it holds names alone. */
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

/** @param namespace Empty for what is cluster-scoped, which no limited caller reaches. */
export function reaches({ namespaces }: Caller, { namespace }: { namespace: string }): boolean {
  return namespaces?.includes(namespace) ?? true;
}

/** @param deed What follows "may not". */
export function requireRole(caller: Caller, least: Role, deed: string, objects?: readonly ObjectRef[]): void {
  if (hasRole(caller, least)) return;
  throw new Refusal(
    `The token ${caller.name} has the role ${caller.role}, and may not ${deed}. That is forbidden below the role ${least}.`,
    objects,
  );
}

export function outOfReach({ name, namespaces = [] }: Caller, what: string, objects?: readonly ObjectRef[]): Refusal {
  const own = `the namespace${namespaces.length === 1 ? '' : 's'} ${namespaces.join(', ')}`;
  return new Refusal(`The token ${name} is limited to ${own}, so ${what} is forbidden.`, objects);
}

/** For what the caller named itself. It is asked before any look-up, so the answer does not tell what exists. */
export function requireReach(caller: Caller, ref: ObjectRef): void {
  if (!reaches(caller, ref)) throw outOfReach(caller, describeRef(ref), [ref]);
}

export function requireNamespace(caller: Caller, namespace: string | undefined): void {
  if (namespace !== undefined && !reaches(caller, { namespace }))
    throw outOfReach(caller, namespace ? `the namespace ${namespace}` : 'what is cluster-scoped');
}
