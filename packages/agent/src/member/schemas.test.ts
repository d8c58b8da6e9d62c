import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { MemberError } from './connection.ts';
import { Schemas } from './schemas.ts';

const widgets = { group: 'example.com', kind: 'Widget', plural: 'widgets', namespaced: true, versions: ['v1'] };
const openAPIV3Schema = { properties: { spec: {} } };
const missing = 'The cluster publishes no schema for Widget in example.com/v1';

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
});

/** A member that has a schema for widgets only while `published` is set. `look` asks for it, so many seconds later. */
function simulatedMember() {
  const member = { ready: true, published: false };
  const schemas = new Schemas({
    get: async (path) =>
      member.published && path.includes('customresourcedefinitions')
        ? { spec: { versions: [{ name: 'v1', schema: { openAPIV3Schema } }] } }
        : undefined,
    requireReady: async () => {
      if (!member.ready) throw new MemberError('not ready', 503);
    },
  });
  function look(seconds = 0) {
    vi.setSystemTime(Date.now() + seconds * 1000);
    return schemas.of(widgets, 'v1');
  }
  return Object.assign(member, { look });
}

test('a kind is taken to have no schema once a ready member (simulated) has had none for a minute', async () => {
  const member = simulatedMember();
  for (const seconds of [0, 10, 10, 10, 10, 10, 9]) await expect(member.look(seconds)).rejects.toThrow(missing);

  expect((await member.look(1)).hasField('spec')).toBe(false);
  expect((await member.look(3600)).hasField('spec')).toBe(false);
  member.published = true;
  expect((await member.look(31)).hasField('spec')).toBe(true);
});

test('an outage of a member (simulated) between two looks does not make up that minute', async () => {
  const member = simulatedMember();
  await expect(member.look()).rejects.toThrow(missing);
  member.ready = false;
  for (let looks = 0; looks < 10; looks++) await expect(member.look(10)).rejects.toThrow('not ready');

  member.ready = true;
  await expect(member.look(3600)).rejects.toThrow(missing);
});

test('the last schema stands in for one that a member (simulated) no longer publishes', async () => {
  const member = simulatedMember();
  member.published = true;
  await member.look();

  member.published = false;
  expect((await member.look(3600)).hasField('spec')).toBe(true);
});
