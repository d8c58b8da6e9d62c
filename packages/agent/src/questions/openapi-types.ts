import { hash } from 'node:crypto';
import { mapAt, stringifyJson } from '@flotilla/core';
import type { Answer, Question } from '@flotilla/store';
import type { Member } from '../member/member.ts';

/** The OpenAPI types of one API version, with descriptions, which the hub serves and validates manifests against. */
export async function readTypes({ connection }: Member, question: Question<'types'>): Promise<Answer<'types'>> {
  const { apiVersion, knownHashes } = question;
  // Skip the index, whose hashes lag behind a changed CRD.
  const path = `/openapi/v3/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
  const document = await connection.sendIfPresent({ method: 'GET', path, urgent: true });
  if (!document) return {};
  const types = mapAt(document, 'components', 'schemas');
  const digest = hash('sha256', stringifyJson(types));
  return knownHashes.includes(digest) ? { hash: digest } : { hash: digest, types };
}
