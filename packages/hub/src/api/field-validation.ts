import { Fault, fieldValidations, type FieldValidation, type Json } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import type { FastifyRequest } from 'fastify';
import { KindRegistry } from '../kinds/registry.ts';
import { prepareFieldCheck, type FieldCheck } from '../schemas/field-check.ts';
import { queryOf } from '../../../apiserver/src/http/request.ts';
import type { Route } from '../../../apiserver/src/rest/route.ts';

function levelOf(request: FastifyRequest): FieldValidation {
  const asked = queryOf(request).get('fieldValidation') || 'Warn';
  const level = fieldValidations.find((known) => known === asked);
  if (!level) throw new Fault('BadRequest', 'fieldValidation must be Strict, Warn or Ignore.');
  return level;
}

/** The check that a write of one object asks for. As on an API server, that is a warning unless it says otherwise. */
export async function fieldCheckOf(
  store: HubStore,
  request: FastifyRequest,
  route: Route,
  body: Json,
): Promise<FieldCheck | undefined> {
  if (request.method === 'DELETE') return undefined;
  const { group, version, plural } = route;
  const kind = new KindRegistry(store.catalog.current).findByPlural(group, plural, version)?.kind;
  return prepareFieldCheck(store, {
    level: levelOf(request),
    values: kind ? [body] : [],
    kind: kind === undefined ? undefined : { group, version, kind },
    isPatch: request.method === 'PATCH',
  });
}
