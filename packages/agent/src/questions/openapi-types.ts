import { hash } from 'node:crypto';
import { mapAt, stringifyJson } from '@flotilla/core';
import type { Answer, Question } from '@flotilla/store';
import type { Member } from '../member/member.ts';

/** The OpenAPI types of one API version, prose included, for the hub to serve and to check manifests by. */
export async function readTypes({ connection }: Member, question: Question<'types'>): Promise<Answer<'types'>> {
  const { apiVersion, knownHashes } = question;
  // Not by way of the index, whose hashes follow a changed CRD only after a while.
  const path = `/openapi/v3/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
  const document = await connection.sendIfPresent({ method: 'GET', path, urgent: true });
  if (!document) return {};
  const types = mapAt(document, 'components', 'schemas');
  const digest = hash('sha256', stringifyJson(types));
  return knownHashes.includes(digest) ? { hash: digest } : { hash: digest, types };
}
