import { Fault, mapAt, stringAt, valueAt, type Json, type JsonObject, type KindInfo } from '@flotilla/core';
import type { Catalog } from '@flotilla/store';
import type { FastifyInstance } from 'fastify';
import type { Caller } from '../../../hub/src/access/caller.ts';
import { mayCall, rulesIn, whyForbidden } from '../../../hub/src/access/rights.ts';
import { KindRegistry } from '../../../hub/src/kinds/registry.ts';
import { callerOf } from '../../../hub/src/api/guard.ts';
import { bodyOf, sendJson } from '../http/request.ts';

/** Gives a review's `status`. */
type Review = (caller: Caller, spec: Json, kinds: readonly KindInfo[]) => JsonObject;

const access: Review = (caller, spec, kinds) => {
  const path = stringAt(spec, 'nonResourceAttributes', 'path');
  if (path !== undefined)
    return { allowed: mayCall(caller, stringAt(spec, 'nonResourceAttributes', 'verb')?.toUpperCase() ?? '', path) };
  if (!valueAt(spec, 'resourceAttributes'))
    throw new Fault('Invalid', 'A review needs spec.resourceAttributes or spec.nonResourceAttributes.');
  const part = (name: string) => stringAt(spec, 'resourceAttributes', name) ?? '';
  const reason = whyForbidden(caller, kinds, {
    verb: part('verb'),
    group: part('group'),
    resource: part('resource'),
    subresource: part('subresource'),
    namespace: part('namespace'),
  });
  return { allowed: reason === undefined, reason };
};

const rules: Review = (caller, spec, kinds) => ({
  resourceRules: rulesIn(caller, kinds, stringAt(spec, 'namespace') ?? ''),
  nonResourceRules: [
    {
      verbs: ['get'],
      nonResourceURLs: ['/api', '/apis', '/healthz', '/metrics', '/readyz', '/version'].filter((path) =>
        mayCall(caller, 'GET', path),
      ),
    },
  ],
  incomplete: false,
});

const identity: Review = ({ name, role, namespaces }) => ({
  userInfo: {
    username: name,
    groups: [`flotilla:${role}`],
    extra: namespaces && { 'flotilla.dev/namespaces': [...namespaces] },
  },
});

const reviews: [apiVersion: string, kind: string, Review][] = [
  ['authorization.k8s.io/v1', 'SelfSubjectAccessReview', access],
  ['authorization.k8s.io/v1', 'SelfSubjectRulesReview', rules],
  ['authentication.k8s.io/v1', 'SelfSubjectReview', identity],
];

/** What `kubectl auth can-i` and `whoami` ask. Nothing is stored. */
export function reviewRoutes(server: FastifyInstance, catalog: Catalog): void {
  for (const [apiVersion, kind, review] of reviews) {
    server.post(`/apis/${apiVersion}/${kind.toLowerCase()}s`, async (request, reply) => {
      await catalog.refresh();
      const spec = mapAt(bodyOf(request), 'spec');
      const status = review(callerOf(request), spec, new KindRegistry(catalog.current).all());
      return sendJson(reply, { apiVersion, kind, metadata: {}, spec, status }, 201);
    });
  }
}
