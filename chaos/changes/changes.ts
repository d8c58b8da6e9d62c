import type { Random } from '../random.ts';
import { anchor, clusterNames, emptyState, usualNames, type State } from './application.ts';

export interface Change {
  kind: keyof typeof edits | 'delete';
  /** The application's state after the change. */
  state: State;
  /** The name to delete, if the change is a delete by name and not an apply. */
  deletes?: string;
}

interface EditContext {
  now: State;
  /** The state before the last change. */
  before: State;
  /** A version higher than any used so far. */
  version: number;
  /** The names of the application's objects, except the anchor. */
  editable: string[];
  random: Random;
}

function withVersion(state: State, names: string[], version: number): State {
  return { ...state, versions: { ...state.versions, ...Object.fromEntries(names.map((name) => [name, version])) } };
}

function without(state: State, names: string[]): State {
  return { ...state, versions: Object.fromEntries(Object.entries(state.versions).filter(([n]) => !names.includes(n))) };
}

function overridden({ now, version, random }: EditContext): State {
  return { ...now, override: { cluster: random.pick(clusterNames), version } };
}

/** An update of an object that is not there creates it. */
const edits = {
  update: ({ now, version, editable, random }) => withVersion(now, [random.pick(editable)], version),
  'update of many': (it) => withVersion(overridden(it), it.random.some(it.editable), it.version),
  'A-B-A': ({ before }) => before,
  override: overridden,
  move: ({ now, random }) => ({ ...now, clusters: random.some(clusterNames) }),
  prune: ({ now, editable, random }) => without(now, [random.pick(editable), random.pick(editable)]),
} satisfies Record<string, (context: EditContext) => State>;

const mix: Change['kind'][] = [
  ...(['update', 'update of many', 'A-B-A'] as const).flatMap((kind) => [kind, kind]),
  'override',
  'move',
  'prune',
  'delete',
];

function nextChange(context: EditContext): Change {
  const { now, version, editable, random } = context;
  const drawn = random.pick(mix);
  const present = editable.filter((name) => name in now.versions);
  if (drawn === 'delete' && present.length > 0) {
    const deletes = random.pick(present);
    return { kind: drawn, state: without(now, [deletes]), deletes };
  }
  const kind = drawn === 'delete' ? 'update' : drawn;
  return { kind, state: withVersion(edits[kind](context), [anchor], version) };
}

/** An endless series of changes to one application. They depend only on the seed, not on earlier outcomes. */
export function* changes(random: Random, names = usualNames): Generator<Change, never> {
  const editable = names.filter((name) => name !== anchor);
  let now = withVersion(emptyState, names, 1);
  let before = now;
  yield { kind: 'update of many', state: now };
  for (let version = 2; ; version++) {
    const change = nextChange({ now, before, version, editable, random });
    [before, now] = [now, change.state];
    yield change;
  }
}
