import { describe, expect, test } from 'vitest';
import { healthByConventions } from './conventions.ts';

/** From such as `Ready=False/Creating`, with `@1` for an observed generation. The object's own is 2. */
const conditions = (...texts) => ({
  conditions: texts.map((text) => {
    const [, type, status, reason, seen] = /^(.+?)=(\w+)(?:\/(\w+))?(?:@(\d))?$/.exec(text);
    return { type, status, reason, observedGeneration: seen && Number(seen) };
  }),
});
const parent = (controllerName, ...texts) => ({ controllerName, parentRef: { name: 'edge' }, ...conditions(...texts) });
const healthOf = (status, spec = {}, metadata = {}) =>
  healthByConventions({ metadata: { generation: 2, ...metadata }, spec, status });

const statuses = {
  Healthy: [
    conditions('Ready=True', 'Paused=False', 'Progressing=False', 'Degraded=False/NoErrors', 'Stalled=False'),
    conditions('Available=True', 'Progressing=True/NewReplicaSetAvailable'),
    conditions('Ready=True', 'Active=False/ScalerNotActive', 'BackupReady=False', 'Warning=True/DeprecatedFields'),
    conditions('Synced=True', 'MetricsReady=False/Disabled'),
    conditions('Running=False', 'Succeeded=True'),
    conditions('Reconciled=True', 'Active=False/Idle'),
    { phase: 'Ready', ...conditions('Active=False', 'Sharded=False/Unsupported') },
    { phase: 'Ready', logLevel: 'error', onTimeout: 'Fail', lastRun: 'Failed' },
    conditions('FailoverReady=True', 'ConflictsResolved=True', 'NoErrors=True'),
    conditions('ready=True', 'error=True', 'initializing=True', 'ready=True'),
    conditions('Ready=True@2', 'Stalled=True@1'),
    { conditions: [{ type: 'Ready', status: true }] },
    { phase: 'Running', error: '', errors: [], failed: 2, lastError: 'timeout', history: [{ state: 'Failed' }] },
    { phase: 'Succeeded', nodes: { first: { phase: 'Failed' }, second: { phase: 'Succeeded' } } },
    { phase: 'Cluster in healthy state', observedGeneration: '7f9c6d' },
    { ...conditions('Complete=True'), succeeded: 1, failed: 1 },
    { health: 'green', desiredState: 'Failed' },
    { replicas: 3, readyReplicas: 3 },
    { parents: [parent('a', 'Accepted=False@1'), parent('a', 'Accepted=True@2')] },
  ],
  Progressing: [
    conditions('Ready=False/Creating', 'Synced=True'),
    conditions('Ready=False/DoesNotExist', 'Issuing=True'),
    conditions('Available=True', 'Progressing=True/Upgrading'),
    conditions('Synced=True@1'),
    { ...conditions('Ready=True'), observedGeneration: '1' },
    { phase: 'Ready', lastReconciledGeneration: 1 },
    { phase: 'Ready', observed_generation: 1 },
    { phase: 'Provisioning' },
    { state: 'IN_PROGRESS' },
    { health: 'yellow' },
    { readyToUse: false },
    { ready: '1/3' },
    { phase: 'Running', replicas: 3, readyReplicas: 2 },
    { replicas: 3, updatedReplicas: 3 },
    { racks: { a: { members: 3, readyMembers: 1 } } },
    { ancestors: [parent('a', 'Accepted=True@2'), parent('b', 'Accepted=True@1')] },
  ],
  Degraded: [
    conditions('Ready=True', 'Synced=False/ReconcileError'),
    conditions('Ready=True', 'Degraded=True'),
    conditions('Failed=True'),
    conditions('PodsNotReady=True'),
    conditions('Available=True', 'Progressing=False/ProgressDeadlineExceeded'),
    conditions('Configured=True', 'DatabaseReady=False'),
    conditions('Promoted=False/Failed'),
    conditions('Available=Degraded'),
    conditions('Active=False/NoSuchPool'),
    conditions('Placed=False/Unschedulable'),
    { state: 'attached', redundancy: 'degraded' },
    { phase: 'Running', ...conditions('PodsHealthy=False') },
    { conditions: [{ type: 'ready', status: 'false' }] },
    { conditions: { Ready: { status: 'False' } } },
    { conditions: [{ type: 'Creating' }, { type: 'Failed' }] },
    { lastOperation: { state: 'Failed' } },
    'CreateFailed',
    { phase: 'CreateFailed' },
    { state: 'NotReady' },
    { compliant: 'NonCompliant' },
    { phase: 'Ready', storage: { health: 'HEALTH_ERR' } },
    { error: { message: 'no such volume' } },
    { failureReason: 'QuotaReached' },
    { failedNamespaces: [{ namespace: 'a' }] },
    { message: 'failed to reach the server' },
    { parents: [parent('a', 'Accepted=True', 'ResolvedRefs=False/BackendNotFound')] },
    { ...conditions('Programmed=True'), listeners: [{ name: 'https', ...conditions('Conflicted=True') }] },
  ],
};

describe.each(Object.entries(statuses))('%s', (verdict, rows) => {
  test.each(rows)('%j', (status) => {
    expect(healthOf(status)).toEqual({ status: verdict, reason: expect.any(String) });
  });
});

test.each([{}, { id: 'x-1', users: 3 }, { conditions: 'odd' }, { phase: 'Blue' }])('%j tells nothing', (status) => {
  expect(healthOf(status)).toBeUndefined();
});

test('a nested finding says where it is', () => {
  expect(healthOf({ parents: [parent('a', 'Accepted=False/NotAllowedByListeners')] }).reason).toBe(
    'parents[0] (edge): Accepted is False: NotAllowedByListeners',
  );
});

test('Stalled is final only for this generation, and while nothing is being tried', () => {
  expect(healthOf(conditions('Stalled=True@2', 'Ready=False@2')).final).toBe(true);
  expect(healthOf(conditions('Stalled=True@1', 'Ready=False@2')).final).toBeUndefined();
  expect(healthOf(conditions('Stalled=True', 'Reconciling=True')).final).toBeUndefined();
});

describe('a custom resource that was asked to rest', () => {
  const stale = { observedGeneration: 1, ...conditions('Ready=True') };

  test.each([
    ['spec.suspend', stale, { suspend: true }],
    ['spec.lifecycle.desiredPhase', { phase: 'Pausing' }, { lifecycle: { desiredPhase: 'Paused' } }],
    ['spec.running', { printableStatus: 'Stopped', ...conditions('Ready=False/VMINotExists') }, { running: false }],
    ['a.io/paused', conditions('Synced=False/ReconcilePaused'), {}, { annotations: { 'a.io/paused': 'true' } }],
  ])('by %s is Healthy', (how, status, spec, metadata = {}) => {
    expect(healthOf(status, spec, metadata)).toEqual({
      status: 'Healthy',
      reason: expect.stringContaining(how),
      resting: true,
    });
  });

  test('still shows its failures', () => {
    expect(healthOf(conditions('Ready=False/InstallFailed'), { suspend: true }).status).toBe('Degraded');
  });

  test('says if it has only old pods', () => {
    expect(healthOf({ replicas: 2, readyReplicas: 2 }, { paused: true, strategy: {} }).oldPodsOnly).toBe(true);
  });
});
