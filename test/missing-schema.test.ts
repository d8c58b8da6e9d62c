import { keyOf, refOf, Schema } from '@flotilla/core';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Executor } from '../packages/agent/src/executor/executor.ts';
import { MemberConnection } from '../packages/agent/src/member/connection.ts';
import { Discovery } from '../packages/agent/src/member/discovery.ts';
import { deployment, edited, members, uniqueName, writingStrategies } from './harness/index.ts';

const [member] = members;

/** An agent waits a minute for a schema, so this is its executor alone, on a real member whose schemas it is not given. */
function executorWithoutSchemas(strategy, connection) {
  onTestFinished(() => connection.close());
  const state = { work: undefined, record: {} };
  const executor = new Executor(
    {
      hubName: uniqueName('hub'),
      connection,
      discovery: new Discovery(connection, () => {}),
      schemas: { of: async () => Schema.missing },
      log: pino({ level: 'silent' }),
    },
    {
      load: async () => state,
      recordAttempt: async () => {},
      saveResult: async (_key, { record }) => (state.record = record),
    },
    new Proxy({}, { get: () => () => undefined }),
    { inspect: async () => ({ health: { status: 'Healthy', reason: '' } }), forget: () => {} },
  );
  let generation = 0;
  return async (manifest) => {
    const options = { strategy, overwrite: false };
    state.work = {
      id: 'work',
      generation: ++generation,
      templateUid: 'template',
      manifestId: `${generation}`,
      manifest,
      options,
    };
    expect((await executor.reconcile(keyOf(refOf(manifest)))).report).toMatchObject({ state: 'Applied' });
    return member.get(manifest);
  };
}

test.each(writingStrategies)(
  "%s keeps others' list items where the member publishes no schema (simulated)",
  async (strategy) => {
    const connection = new MemberConnection(member);
    const apply = executorWithoutSchemas(strategy, connection);
    const ns = uniqueName();
    const version = (port, variable) =>
      edited(deployment(ns, 'web'), ({ spec }) =>
        Object.assign(spec.template.spec.containers[0], {
          ports: [{ containerPort: port }],
          env: [{ name: variable }],
        }),
      );
    await apply(version(80, 'OLD'));
    const containers = [
      { name: 'logs', image: 'logs:1' },
      { name: 'app', ports: [{ containerPort: 9100 }], env: [{ name: 'THEIRS' }] },
    ];
    const spec = { template: { spec: { containers } } };
    await member.must('PATCH', version(), { spec }, { 'content-type': 'application/strategic-merge-patch+json' });

    const live = await apply(version(81, 'NEW'));
    const [logs, app] = live.spec.template.spec.containers;
    expect(logs.name).toBe('logs');
    expect(app.env.map(({ name }) => name).sort()).toEqual(['NEW', 'THEIRS']);
    expect(app.ports.map(({ containerPort }) => containerPort).sort((a, b) => a - b)).toEqual([81, 9100]);
    const send = vi.spyOn(connection, 'send');
    await apply(version(81, 'NEW'));
    expect(new Set(send.mock.calls.map(([{ method }]) => method))).toEqual(new Set(['GET']));
  },
);
