import { compareText, hubKinds, isKind, type KindInfo } from '@flotilla/core';
import { accessTo, routeAccess } from './route-access.ts';
import { isReadOnly } from '../kinds/writable.ts';
import { hasRole, reaches, type Caller } from './caller.ts';
import { isOpenToAll } from './reading.ts';

/* What the routes would let a caller do, in the terms of Kubernetes' access reviews. */

const readVerbs = ['get', 'list', 'watch'];
const editVerbs = ['patch', 'update'];
const writeVerbs = ['create', 'delete', ...editVerbs];

/** @param namespace Empty for all namespaces. */
function verbsOn(caller: Caller, kind: KindInfo, namespace: string): string[] {
  if (!reaches(caller, { namespace: kind.namespaced ? namespace : '' })) return isOpenToAll(kind) ? readVerbs : [];
  if (isKind(kind, hubKinds.cluster)) return [...readVerbs, ...(hasRole(caller, 'admin') ? editVerbs : [])];
  const writer = isKind(kind, hubKinds.healthRule) ? 'admin' : 'editor';
  return [...readVerbs, ...(hasRole(caller, writer) && !isReadOnly(kind) ? writeVerbs : [])];
}

export interface Deed {
  /** It, the group and the resource may each be `*`. */
  verb: string;
  group: string;
  resource: string;
  subresource: string;
  namespace: string;
}

/** Why the caller may not, if so. */
export function whyForbidden(caller: Caller, kinds: readonly KindInfo[], deed: Deed): string | undefined {
  const { verb, group, resource, subresource, namespace } = deed;
  const limit = caller.namespaces ? `, in ${caller.namespaces.join(', ')} only` : '';
  const standing = `the token ${caller.name} has the role ${caller.role}${limit}`;
  if (resource === '*') {
    const mayReadAll = readVerbs.includes(verb) && reaches(caller, { namespace });
    return mayReadAll || (hasRole(caller, 'admin') && !caller.namespaces) ? undefined : standing;
  }
  const kind = kinds.find((one) => one.plural === resource && (group === '*' || group === one.group));
  if (!kind || !['', 'scale', 'status'].includes(subresource)) return 'the hub serves no such resource';
  if (subresource === 'status' && !readVerbs.includes(verb)) return 'the hub lets nobody write a status';
  const wanted = verb === '*' ? [...readVerbs, ...writeVerbs] : [verb];
  const allowed = (who: Caller) => wanted.every((one) => verbsOn(who, kind, namespace).includes(one));
  if (allowed(caller)) return undefined;
  return allowed({ name: '', role: 'admin' }) ? standing : `the hub lets nobody ${verb} ${resource}`;
}

/** For a path that is no resource, such as `/metrics`. */
export function mayCall(caller: Caller, method: string, path: string): boolean {
  const fits = (pattern: string) =>
    pattern.endsWith('*')
      ? path.startsWith(pattern.slice(0, -1))
      : pattern.split('/').length === path.split('/').length &&
        pattern.split('/').every((step, index) => step.startsWith(':') || step === path.split('/')[index]);
  const patterns = [...routeAccess.keys()].flatMap((route) => {
    const [own, pattern = ''] = route.split(' ');
    return own === method ? pattern : [];
  });
  const access = accessTo(method, patterns.find(fits) ?? path);
  return access === 'open' || (hasRole(caller, access.role) && (!caller.namespaces || access.limited === true));
}

/** One rule for each group and set of verbs. */
export function rulesIn(caller: Caller, kinds: readonly KindInfo[], namespace: string) {
  const rules = new Map<string, { apiGroups: string[]; verbs: string[]; resources: string[] }>();
  for (const kind of kinds.toSorted((a, b) => compareText(a.plural, b.plural))) {
    const verbs = verbsOn(caller, kind, namespace);
    const key = [kind.group, ...verbs].join(' ');
    const rule = rules.get(key) ?? { apiGroups: [kind.group], verbs, resources: [] };
    rule.resources.push(kind.plural);
    if (verbs.length > 0) rules.set(key, rule);
  }
  return [...rules.values()];
}
