import { Fault, hubKinds, isKind, keyOf, kinds, stringAt } from '@flotilla/core';
import type { Json, KindInfo, ObjectRef, Resource } from '@flotilla/core';
import { brakeSettings } from '@flotilla/scheduler';
import type { HubStore } from '@flotilla/store';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { requireReach, requireRole } from '../../../hub/src/access/caller.ts';
import { withoutMentions, withStatusCensored } from '../../../hub/src/access/reading.ts';
import { lostOverrideWarnings } from '../../../hub/src/applications/lost-overrides.ts';
import { unselectedOfHelm } from '../../../hub/src/applications/warnings.ts';
import { KindRegistry } from '../../../hub/src/kinds/registry.ts';
import { isReadOnly } from '../../../hub/src/kinds/writable.ts';
import { brakeOutlook } from '../../../hub/src/brake/outlook.ts';
import { objectView } from '../../../hub/src/views/objects.ts';
import { checkExpressions } from '../../../hub/src/writes/expressions.ts';
import type { Saved } from '../../../hub/src/writes/save.ts';
import { transact, type Transaction } from '../../../hub/src/writes/transaction.ts';
import { awaitRemoval, readDeleteOptions, remove } from '../../../hub/src/api/deletes.ts';
import { fieldCheckOf } from '../../../hub/src/api/field-validation.ts';
import { callerOf } from '../../../hub/src/api/guard.ts';
import { wholeNumber } from './list.ts';
import { patch, readPatch, type Patch } from './patch.ts';
import { RefusedPatches } from './refused-patches.ts';
import { bodyOf, mediaTypeOf, queryOf, sendJson, writerOf } from '../http/request.ts';
import { kindAt, noSuchPath, parseRoute, stepsOf, type Route } from './route.ts';
import { scaleView, writeScale } from './scale.ts';
import { serverSideApply } from './apply.ts';
import { sendWarnings } from '../http/warnings.ts';
import { create, replace } from './update.ts';

const secretKinds = [kinds.secret, hubKinds.overridePolicy, hubKinds.clusterOverridePolicy];

const foregroundSeconds = { byDefault: 60, most: 3600 };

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

function needsOneObject(): Fault {
  return new Fault('MethodNotAllowed', 'This method needs the path of one object.');
}

/** What a request is about, if its caller may write that. The kind is unknown while its CRD has yet to come. */
function targetOf({ draft, caller }: Transaction, route: Route, name: string): { ref: ObjectRef; kind?: KindInfo } {
  const kind = kindAt(new KindRegistry(draft), route);
  const ref = { group: route.group, kind: kind?.kind ?? route.plural, namespace: route.namespace ?? '', name };
  requireReach(caller, ref);
  // The reply is the object as it would be stored, with the values that were there before.
  if (secretKinds.some((secretKind) => isKind(ref, secretKind)))
    requireRole(caller, 'editor', `try a write of a ${ref.kind} other than in a plan`, [ref]);
  if (kind && isReadOnly(kind))
    throw new Fault('MethodNotAllowed', `${kind.kind} is read-only; the hub writes these itself.`);
  return { ref, kind };
}

function carryOut(transaction: Transaction, route: Route, change: Change, ref: ObjectRef, kind?: KindInfo): Saved {
  if (change.type === 'create') return create(transaction, route, change.body);
  if (change.type === 'apply' && !route.subresource) return serverSideApply(transaction, route, kind?.kind, change);
  if (!kind) throw noSuchPath();
  if (route.subresource) return writeScale(transaction, route, ref, change);
  return change.type === 'whole' ? replace(transaction, route, change.body) : patch(transaction, route, ref, change);
}

/** A dry run uses up no version and reaches no cluster, so `kubectl diff` must not show either. */
function asDryRun(object: Resource, before: Resource | undefined): Resource {
  const metadata = { ...object.metadata, resourceVersion: before?.metadata.resourceVersion };
  return { ...object, metadata, status: before?.status };
}

function write(transaction: Transaction, route: Route, change: Change, dryRun: boolean | undefined) {
  const { draft, now, warnings } = transaction;
  const { ref, kind } = targetOf(transaction, route, route.name ?? stringAt(change.body, 'metadata', 'name') ?? '');
  const existing = dryRun ? draft.get('objects', keyOf(ref)) : undefined;
  const before = existing && objectView(draft, existing).render();
  try {
    const saved = carryOut(transaction, route, change, ref, kind);
    const after = objectView(draft, saved.object).render();
    const object = dryRun ? asDryRun(after, before) : after;
    // A single write is not refused for this, since the policy's own change may be the next one.
    const lostOverrides =
      saved.outcome === 'updated' ? lostOverrideWarnings(draft, { named: new Set([saved.object.key]) }) : [];
    return {
      object: route.subresource ? scaleView(draft, object) : object,
      isNew: saved.outcome === 'created',
      warnings: [
        ...warnings,
        ...unselectedOfHelm(transaction, saved.object),
        ...lostOverrides,
        ...previewBrake(draft, now).warnings,
      ],
    };
  } catch (error) {
    if (error instanceof Fault) error.subject = { kind: ref.kind, name: ref.name };
    throw error;
  }
}

function answer(reply: FastifyReply, { object, warnings }: { object: Resource; warnings: string[] }, status = 200) {
  const caller = callerOf(reply.request);
  sendWarnings(
    reply,
    warnings.map((warning) => withoutMentions(caller, warning)),
  );
  return sendJson(reply, withStatusCensored(caller, object), status);
}

/** Writes of every kind, under the paths and conventions of Kubernetes. */
export function kubernetesRoutes(server: FastifyInstance, store: HubStore): void {
  const refused = new RefusedPatches();

  const onWrite = async (request: FastifyRequest, reply: FastifyReply) => {
    const route = parseRoute(stepsOf(request.url));
    const [change, writer] = [readChange(request, route), writerOf(request)];
    const checkFields = route.subresource ? undefined : await fieldCheckOf(store, request, route, change.body);
    const run = (dryRun = writer.dryRun) =>
      transact(store, { ...writer, dryRun, checkFields }, (transaction) => write(transaction, route, change, dryRun));
    // Only the result of a patch shows what its expressions are.
    if (route.group === hubKinds.applyPolicy.group) await checkExpressions([(await run(true)).object]);
    const written = await run();
    return answer(reply, written, written.isNew ? 201 : 200);
  };

  const onDelete = async (request: FastifyRequest, reply: FastifyReply) => {
    const route = parseRoute(stepsOf(request.url));
    const [{ name, subresource }, query, writer] = [route, queryOf(request), writerOf(request)];
    if (name === undefined || subresource) throw needsOneObject();
    refused.guard(request);
    const options = readDeleteOptions(bodyOf(request), query, request.headers['kubectl-command']);
    const seconds = Math.min(
      wholeNumber(query, 'timeoutSeconds') || foregroundSeconds.byDefault,
      foregroundSeconds.most,
    );
    const dryRun = writer.dryRun || options.dryRun;
    const deleted = await transact(store, { ...writer, dryRun }, (transaction) => {
      const { draft, now, warnings } = transaction;
      const { ref, kind } = targetOf(transaction, route, name);
      if (!kind) throw noSuchPath();
      const object = remove(transaction, ref, options);
      if (options.prunes || brakeSettings(draft).namedDeletes) warnings.push(...previewBrake(draft, now).warnings);
      return { ref, object, warnings };
    });
    if (options.cascade === 'Foreground' && !dryRun) await awaitRemoval(store.catalog, deleted.ref, seconds);
    return answer(reply, deleted);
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
