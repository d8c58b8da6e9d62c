import { bodyOf, objectLinesOf, queryOf } from '@flotilla/apiserver';
import { applyOptionsSchema, deleteRequestSchema, limits, omit, parseAs, planOptionsSchema } from '@flotilla/core';
import type { ApplyOptions, Json } from '@flotilla/core';
import { Draft, type HubStore } from '@flotilla/store';
import type { FastifyRequest } from 'fastify';
import { applyObjects } from '../applications/apply.ts';
import { deleteObjects } from '../applications/delete.ts';
import { deletionWithDataBearing } from '../brake/data-bearing.ts';
import { plan } from '../planning/plan.ts';
import { applyPlan, openPlan, staleReasons } from '../planning/saved.ts';
import { prepareFieldCheck } from '../schemas/field-check.ts';
import { checkExpressions } from '../writes/expressions.ts';
import { begin, transact } from '../writes/transaction.ts';
import { writerOf } from './guard.ts';

type Post = (path: string, answer: (request: FastifyRequest) => Promise<object>, bodyLimit: number) => void;

const flagNames = ['prune', 'allowEmpty', 'allowLostOverrides', 'adopt', 'offline', 'save'];

const flags = new Map([
  ['true', true],
  ['false', false],
]);

/** A saved plan holds a whole apply in base64, and what that rests on. */
const savedPlanBytes = 4 * limits.applyBytes;

function optionsOf(request: FastifyRequest): Record<string, string | boolean> {
  const fields = [...queryOf(request)].map(
    ([name, value]) => [name, flagNames.includes(name) ? (flags.get(value) ?? value) : value] as const,
  );
  return omit(Object.fromEntries(fields), ['dryRun', 'fieldManager']);
}

async function objectsOf(request: FastifyRequest) {
  const values = objectLinesOf(request);
  await checkExpressions(values);
  return values;
}

/** Unlike an API server, an apply or a plan refuses an unknown field unless it is told otherwise. */
async function checkingWriter(
  store: HubStore,
  request: FastifyRequest,
  values: Json[],
  { fieldValidation }: ApplyOptions,
) {
  return {
    ...writerOf(request),
    checkFields: await prepareFieldCheck(store, { level: fieldValidation ?? 'Strict', values }),
  };
}

const deletionOf = (request: FastifyRequest) => parseAs(deleteRequestSchema, bodyOf(request), 'The deletion');

/** Applying and deleting many objects at once, and planning to. */
export function changeRoutes(post: Post, store: HubStore): void {
  post(
    'apply',
    async (request) => {
      const options = parseAs(applyOptionsSchema, optionsOf(request), 'The apply');
      const values = await objectsOf(request);
      const writer = await checkingWriter(store, request, values, options);
      return transact(store, writer, (transaction) => applyObjects(transaction, values, options));
    },
    limits.applyBytes,
  );

  post(
    'delete',
    async (request) => {
      const [deletion, writer] = [deletionOf(request), writerOf(request)];
      const result = await transact(store, writer, (transaction) => deleteObjects(transaction, deletion));
      const isAskedAbout = writer.dryRun && deletion.app !== undefined && !deletion.orphan;
      return isAskedAbout ? deletionWithDataBearing(store, result) : result;
    },
    limits.applyBytes,
  );

  post(
    'plan',
    async (request) => {
      const schema = applyOptionsSchema.extend(planOptionsSchema.shape);
      const { offline, save, timeoutSeconds, ...options } = parseAs(schema, optionsOf(request), 'The plan');
      const values = await objectsOf(request);
      const writer = await checkingWriter(store, request, values, options);
      return plan(store, writer, { values, options }, { offline, save, timeoutSeconds });
    },
    limits.applyBytes,
  );

  post(
    'plan-delete',
    (request) => {
      const options = parseAs(planOptionsSchema, optionsOf(request), 'The plan');
      return plan(store, writerOf(request), { deletion: deletionOf(request) }, options);
    },
    limits.applyBytes,
  );

  post(
    'plan-saved',
    async (request) => {
      const options = parseAs(planOptionsSchema.omit({ save: true }), optionsOf(request), 'The plan');
      const [commitment, writer] = [openPlan(store, bodyOf(request)), writerOf(request)];
      const planned = await plan(store, writer, commitment.proposal, options);
      return { ...planned, stale: staleReasons(begin(new Draft(store.catalog.current), writer), commitment) };
    },
    savedPlanBytes,
  );

  post(
    'apply-plan',
    (request) => {
      const commitment = openPlan(store, bodyOf(request));
      return transact(store, writerOf(request), (transaction) => applyPlan(transaction, commitment));
    },
    savedPlanBytes,
  );
}
