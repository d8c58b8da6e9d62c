import { Fault, mapAt, stringAt, valueAt, type Json, type JsonObject } from '@flotilla/core';
import type { FastifyInstance } from 'fastify';
import type { Authorizer, Backend } from '../backend.ts';
import { bodyOf } from '../http/request.ts';

/** Gives a review's `status`. */
type Review = (authorizer: Authorizer, spec: Json) => JsonObject;

const access: Review = (authorizer, spec) => {
  const path = stringAt(spec, 'nonResourceAttributes', 'path');
  if (path !== undefined)
    return { allowed: authorizer.mayCall(stringAt(spec, 'nonResourceAttributes', 'verb')?.toUpperCase() ?? '', path) };
  if (!valueAt(spec, 'resourceAttributes'))
    throw new Fault('Invalid', 'A review needs spec.resourceAttributes or spec.nonResourceAttributes.');
  const part = (name: string) => stringAt(spec, 'resourceAttributes', name) ?? '';
  const reason = authorizer.whyForbidden({
    verb: part('verb'),
    group: part('group'),
    resource: part('resource'),
    subresource: part('subresource'),
    namespace: part('namespace'),
  });
  return { allowed: reason === undefined, reason };
};

const rules: Review = (authorizer, spec) => ({
  resourceRules: authorizer.resourceRules(stringAt(spec, 'namespace') ?? ''),
  nonResourceRules: [
    {
      verbs: ['get'],
      nonResourceURLs: ['/api', '/apis', '/healthz', '/metrics', '/readyz', '/version'].filter((path) =>
        authorizer.mayCall('GET', path),
      ),
    },
  ],
  incomplete: false,
});

const reviews: [apiVersion: string, kind: string, Review][] = [
  ['authorization.k8s.io/v1', 'SelfSubjectAccessReview', access],
  ['authorization.k8s.io/v1', 'SelfSubjectRulesReview', rules],
  ['authentication.k8s.io/v1', 'SelfSubjectReview', ({ userInfo }) => ({ userInfo })],
];

/** What `kubectl auth can-i` and `whoami` ask. Nothing is stored. */
export function reviewRoutes(server: FastifyInstance, backend: Backend): void {
  for (const [apiVersion, kind, review] of reviews) {
    server.post(`/apis/${apiVersion}/${kind.toLowerCase()}s`, async (request, reply) => {
      const spec = mapAt(bodyOf(request), 'spec');
      const status = review(await backend.authorizer(request), spec);
      return reply.code(201).send({ apiVersion, kind, metadata: {}, spec, status });
    });
  }
}
