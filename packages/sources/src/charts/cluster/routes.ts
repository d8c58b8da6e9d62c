import { joinApiVersion, type JsonObject } from '@flotilla/core';
import { callKind } from '../tracing/calls.ts';
import { majorAndMinor, type Apis } from './apis.ts';
import type { ClusterRead } from './chart-cluster.ts';
import type { Answer } from './endpoint.ts';

export interface Routes {
  version: string;
  apis: Apis;
  /** A call from a traced template. */
  onCall(name: string): JsonObject | undefined;
  /** A chart's `lookup` has begun. */
  onLookup(): void;
  read(read: ClusterRead): Promise<JsonObject | undefined>;
}

/** The little of an API server that `helm template` uses. */
export function apiServer(routes: Routes): Answer {
  const { version: gitVersion, apis } = routes;
  return ([root, ...steps]) => {
    if (root === 'version') {
      const [major, minor] = majorAndMinor(gitVersion);
      return { gitVersion, major, minor };
    }
    if (root !== 'api' && root !== 'apis') return undefined;
    if (steps.length === 0) return apis.groupList(root);

    const [group = '', version = '', ...rest] = root === 'api' ? ['', ...steps] : steps;
    const apiVersion = joinApiVersion(group, version);
    if (apiVersion === callKind.apiVersion) return answerCall(routes, rest);
    routes.onLookup();
    if (rest.length === 0) return apis.resourceList(apiVersion);

    const [namespace, plural = '', name] =
      rest[0] === 'namespaces' && rest.length > 2 ? rest.slice(1) : [undefined, ...rest];
    const kind = apis.findPlural(apiVersion, plural);
    if (!kind) throw new Error(`${plural} cannot be looked up`);
    return routes.read({ kind, version, namespace, name });
  };
}

function answerCall(routes: Routes, [, name]: string[]): JsonObject | undefined {
  const { apiVersion, kind, plural } = callKind;
  if (name === undefined) return { groupVersion: apiVersion, resources: [{ name: plural, kind }] };
  const answer = routes.onCall(name);
  return answer && { apiVersion, kind, ...answer };
}
