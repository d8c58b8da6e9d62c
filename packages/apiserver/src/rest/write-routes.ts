import { Fault, fieldValidations, keyOf, refOfKey, stringAt } from '@flotilla/core';
import type { FieldValidation, Json, KindInfo, ObjectRef, Resource } from '@flotilla/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Backend, ObjectWriter, WriteResult, Written } from '../backend.ts';
import { bodyOf, mediaTypeOf, queryOf, stepsOf, wholeNumber, writeOptionsOf } from '../http/request.ts';
import { noSuchPath } from '../http/server.ts';
import { sendWarnings } from '../http/warnings.ts';
import { serverSideApply } from './apply.ts';
import { readDeleteOptions } from './delete-options.ts';
import { patch, readPatch, type Patch } from './patch.ts';
import { RefusedPatches } from './refused-patches.ts';
import { kindAt, parseRoute, type Route } from './route.ts';
import { scaleView, writeScale } from './scale.ts';
import { create, replace, requireCurrent } from './update.ts';

const usualForegroundSeconds = 60;
const longestForegroundSeconds = 3600;

function needsOneObject(): Fault {
  return new Fault('MethodNotAllowed', 'This method needs the path of one object.');
}

/** What a POST, a PUT or a PATCH asks for. */
type Change = { type: 'create'; body: Json } | { type: 'whole'; body: Json } | Patch;

function readChange(request: FastifyRequest, { name, subresource }: Route): Change {
  const { method } = request;
  if (subresource === 'status')
    throw new Fault('MethodNotAllowed', 'A status cannot be written; the hub computes it from the clusters.');
  if (method === 'POST' && name !== undefined)
    throw new Fault('MethodNotAllowed', 'POST needs the path of a collection.');
  if (method !== 'POST' && name === undefined) throw needsOneObject();
  const body = bodyOf(request);
  if (method === 'PATCH') return readPatch(mediaTypeOf(request), body, queryOf(request));
  return { type: method === 'POST' ? 'create' : 'whole', body };
}

/** As in Kubernetes, an unknown field is only a warning unless the client says otherwise. */
function fieldValidationOf(request: FastifyRequest): FieldValidation {
  const asked = queryOf(request).get('fieldValidation') || 'Warn';
  const level = fieldValidations.find((known) => known === asked);
  if (!level) throw new Fault('BadRequest', 'fieldValidation must be Strict, Warn or Ignore.');
  return level;
}

/** The object that a request names, if the caller may write it. The kind is undefined while its CRD has yet to come. */
function targetOf(writer: ObjectWriter, route: Route, name: string): { ref: ObjectRef; kind?: KindInfo } {
  const kind = kindAt(writer.kinds, route);
  const ref = { group: route.group, kind: kind?.kind ?? route.plural, namespace: route.namespace ?? '', name };
  writer.requireWritable(ref);
  if (kind && writer.kinds.isReadOnly(kind))
    throw new Fault('MethodNotAllowed', `${kind.kind} is read-only; the hub writes these itself.`);
  return { ref, kind };
}

function save(writer: ObjectWriter, route: Route, change: Change, ref: ObjectRef, kind?: KindInfo): Written {
  if (change.type === 'create') return create(writer, route, change.body);
  if (change.type === 'apply' && !route.subresource) return serverSideApply(writer, route, kind?.kind, change);
  if (!kind) throw noSuchPath();
  if (route.subresource) return writeScale(writer, route, ref, change);
  return change.type === 'whole' ? replace(writer, route, change.body) : patch(writer, route, ref, change);
}

/** A dry run changes neither the resource version nor the status, so `kubectl diff` must show no change of either. */
function asDryRun(object: Resource, before: Resource | undefined): Resource {
  const metadata = { ...object.metadata, resourceVersion: before?.metadata.resourceVersion };
  return { ...object, metadata, status: before?.status };
}

function write(writer: ObjectWriter, route: Route, change: Change): Written {
  const { ref, kind } = targetOf(writer, route, route.name ?? stringAt(change.body, 'metadata', 'name') ?? '');
  const before = writer.dryRun ? writer.get(ref)?.render() : undefined;
  try {
    const { object: after, ...saved } = save(writer, route, change, ref, kind);
    const object = writer.dryRun ? asDryRun(after, before) : after;
    return { ...saved, object: route.subresource ? scaleView(writer.kinds, object) : object };
  } catch (error) {
    if (error instanceof Fault) error.subject = { kind: ref.kind, name: ref.name };
    throw error;
  }
}

function answer(reply: FastifyReply, { outcome, object, warnings }: WriteResult) {
  sendWarnings(reply, warnings);
  return reply.code(outcome === 'created' ? 201 : 200).send(object);
}

/** Create, update, patch and delete of every kind, under the paths and conventions of Kubernetes. */
export function writeRoutes(server: FastifyInstance, backend: Backend): void {
  const refused = new RefusedPatches();

  const onWrite = async (request: FastifyRequest, reply: FastifyReply) => {
    const route = parseRoute(stepsOf(request.url));
    const [change, options] = [readChange(request, route), writeOptionsOf(request)];
    const [{ body }, isPatch] = [change, request.method === 'PATCH'];
    const content = route.subresource ? undefined : { body, isPatch, fieldValidation: fieldValidationOf(request) };
    const result = await backend.write(request, { ...options, resource: route, content }, (writer) =>
      write(writer, route, change),
    );
    return answer(reply, result);
  };

  const onDelete = async (request: FastifyRequest, reply: FastifyReply) => {
    const route = parseRoute(stepsOf(request.url));
    const { name, subresource } = route;
    const [query, options] = [queryOf(request), writeOptionsOf(request)];
    if (name === undefined || subresource) throw needsOneObject();
    refused.guard(request);
    const { cascade, preconditions, dryRun: isDryRunByBody } = readDeleteOptions(bodyOf(request), query);
    const seconds = Math.min(wholeNumber(query, 'timeoutSeconds') || usualForegroundSeconds, longestForegroundSeconds);
    const dryRun = options.dryRun || isDryRunByBody;
    const prunes = request.headers['kubectl-command'] === 'kubectl apply';
    const result = await backend.write(request, { ...options, dryRun, resource: route }, (writer) => {
      const { ref, kind } = targetOf(writer, route, name);
      if (!kind) throw noSuchPath();
      const object = requireCurrent(writer, ref, preconditions).render();
      writer.delete(ref, { orphan: cascade === 'Orphan', prunes });
      return { outcome: 'deleted', key: keyOf(ref), object };
    });
    if (cascade === 'Foreground' && !dryRun) await backend.awaitDependents(refOfKey(result.key), seconds);
    return answer(reply, result);
  };

  for (const url of ['/api/*', '/apis/*']) {
    server.route({
      method: ['POST', 'PUT', 'PATCH'],
      url,
      handler: onWrite,
      onError: async (request, _reply, error) => refused.note(request, error),
    });
    server.delete(url, onDelete);
  }
}
