import { expect, test } from 'vitest';
import { forSeeds } from '../dividing/random.fixture.ts';
import { sum } from '../dividing/webster.ts';
import { choose } from './choose.ts';
import { aggregated, byRoom, byWeights, candidate, requestFor, sharesOf } from './request.fixture.ts';

const runs = 1000;

function someFleet({ int, pick, chance }, downOrTainted) {
  return Array.from({ length: int(1, 8) }, (_, index) =>
    candidate(`c${index}`, {
      labels: { tier: pick(['a', 'b', 'c']) },
      region: pick(['eu', 'us', 'ap']),
      provider: pick(['aws', 'gcp']),
      zones: [...new Set([`z${int(1, 4)}`, ...(chance(0.2) ? [`z${int(1, 4)}`] : [])])],
      down: downOrTainted && chance(0.15),
      taints: downOrTainted && chance(0.1) ? [{ key: 'busy', effect: 'NoSchedule' }] : [],
    }),
  );
}

function someSpread({ int, chance }) {
  const bounds = (most) => {
    const minGroups = int(1, most);
    return { minGroups, maxGroups: chance(0.2) ? undefined : minGroups + int(0, 2) };
  };
  const others = [
    ...['region', 'zone', 'provider'].map((spreadByField) => ({ spreadByField })),
    { spreadByLabel: 'tier' },
  ];
  return [
    { spreadByField: 'cluster', ...bounds(4) },
    ...others.filter(() => chance(0.4)).map((by) => ({ ...by, ...bounds(2) })),
  ];
}

const someRooms = ({ int }, candidates) => Object.fromEntries(candidates.map(({ name }) => [name, int(0, 30)]));
const ofTier = (affinityName) => ({ affinityName, labelSelector: { matchLabels: { tier: affinityName } } });

/** @param troubled Whether clusters may be down, tainted or avoided. */
function someRequest(random, { strategies, spread = 0.5, groups = 0.3, downOrTainted = true }) {
  const candidates = someFleet(random, downOrTainted);
  const weights = byWeights(Object.fromEntries(candidates.map(({ name }) => [name, random.int(1, 9)])));
  const strategy = random.pick(strategies);
  const overflowAffinities = ['byRoom', 'aggregated'].includes(strategy) ? [ofTier('c')] : undefined;
  const rules = {
    replicaScheduling: { byRoom, aggregated, weights }[strategy],
    spreadConstraints: random.chance(spread) ? someSpread(random) : undefined,
    clusterAffinities: random.chance(groups) ? [{ ...ofTier('a'), overflowAffinities }, ofTier('b')] : undefined,
  };
  const avoided = new Set(candidates.filter(() => downOrTainted && random.chance(0.15)).map(({ name }) => name));
  const rooms = someRooms(random, candidates);
  return requestFor({
    template: `t${random.int(0, 999)}`,
    rules,
    candidates,
    avoided,
    rooms,
    replicas: random.int(0, 40),
  });
}

/** Runs a property on the requests that can be placed. `again` chooses once more from that placement. */
function forPlaced(options, property) {
  let placed = 0;
  forSeeds(runs, (random) => {
    const request = someRequest(random, options);
    const choice = choose(request);
    if (choice.outcome !== 'placed') return;
    placed++;
    const again = (changes) =>
      choose(requestFor({ ...request, last: choice.targets, lastGroup: choice.group, ...changes }));
    property({ random, request, choice, shares: sharesOf(choice), again });
  });
  expect(placed).toBeGreaterThan(runs / 4);
}

const divided = ['weights', 'byRoom', 'aggregated'];
const all = [...divided, 'duplicated'];
const total = ({ targets }) => sum(targets, ({ replicas }) => replicas);
const shrunk = (before, after) => Object.keys(before).filter((name) => (after[name] ?? 0) < before[name]);

test('the shares add up to the replicas, and none is zero unless all are', () => {
  forPlaced({ strategies: divided }, ({ request, choice }) => {
    expect(total(choice)).toBe(request.replicas);
    expect(choice.targets.length).toBeGreaterThan(0);
    expect(choice.targets.every(({ replicas }) => replicas > 0 === request.replicas > 0)).toBe(true);
  });
});

test('the order of the fleet makes no difference', () => {
  forPlaced({ strategies: all }, ({ random, request, choice }) => {
    expect(choose({ ...request, candidates: random.shuffle(request.candidates) }).targets).toEqual(choice.targets);
  });
});

test('a placement stays as it is however the room changes', () => {
  forPlaced({ strategies: all }, ({ random, request, choice, again }) => {
    const rooms = someRooms(random, request.candidates);
    const { targets, group } = again({ room: (cluster) => rooms[cluster] });
    expect({ targets, group }).toEqual({ targets: choice.targets, group: choice.group });
  });
});

test('a cluster that joins takes nothing from the others, unless weights are static', () => {
  forPlaced({ strategies: ['byRoom', 'aggregated', 'duplicated'] }, ({ request, shares, again }) => {
    const joined = candidate('new', { labels: { tier: 'a' }, region: 'eu', provider: 'aws', zones: ['z1'] });
    const room = (cluster) => (cluster === 'new' ? 1000 : request.room(cluster));
    expect(sharesOf(again({ candidates: [...request.candidates, joined], room }))).toMatchObject(shares);
  });
});

test('no cluster gets more than it has room for', () => {
  forPlaced({ strategies: ['byRoom', 'aggregated'] }, ({ random, request, choice, shares, again }) => {
    for (const { cluster, replicas } of choice.targets) expect(replicas).toBeLessThanOrEqual(request.room(cluster));
    for (const { cluster, replicas } of again({ replicas: random.int(0, 80) }).targets ?? []) {
      expect(replicas).toBeLessThanOrEqual(request.room(cluster) + (shares[cluster] ?? 0));
    }
  });
});

test('scaling down only takes away', () => {
  forPlaced({ strategies: divided }, ({ random, request, shares, again }) => {
    const replicas = random.int(0, request.replicas);
    const smaller = again({ replicas });
    expect(total(smaller)).toBe(replicas);
    expect(shrunk(sharesOf(smaller), shares)).toEqual([]);
  });
});

test('scaling up only adds', () => {
  forPlaced({ strategies: divided, spread: 0, groups: 0 }, ({ random, request, shares, again }) => {
    const larger = again({ replicas: request.replicas + random.int(1, 20) });
    if (larger.outcome === 'placed') expect(shrunk(shares, sharesOf(larger))).toEqual([]);
    else expect(larger.reason).toContain('have room for');
  });
});

test('when a cluster is barred, its replicas alone move', () => {
  forPlaced({ strategies: divided, spread: 0, groups: 0 }, ({ random, request, choice, shares, again }) => {
    const { cluster, replicas } = random.pick(choice.targets);
    const moved = again({ excluded: new Map([[cluster, 'it is drained']]) });
    if (moved.outcome !== 'placed' || replicas === 0) return;
    expect(total(moved)).toBe(request.replicas);
    expect(shrunk(shares, sharesOf(moved))).toEqual([cluster]);
  });
});

test('static weights come out the same from any history', () => {
  forPlaced({ strategies: ['weights'], downOrTainted: false }, ({ random, request, again }) => {
    const replicas = random.int(0, 60);
    expect(again({ replicas }).targets).toEqual(choose({ ...request, replicas }).targets);
  });
});

function meets(constraints, clusters, { minima = true } = {}) {
  return constraints.every(({ spreadByField, minGroups, maxGroups = Infinity }) => {
    const groups = clusters.map(({ name, cluster: { spec, metadata } }) =>
      [{ cluster: name, ...spec, zone: spec.zones }[spreadByField] ?? metadata.labels.tier].flat(),
    );
    return (
      (!minima || new Set(groups.flat()).size >= minGroups) && new Set(groups.map(([first]) => first)).size <= maxGroups
    );
  });
}

const subsetsOf = (items) => items.reduce((sets, item) => sets.flatMap((set) => [set, [...set, item]]), [[]]);

test('spread constraints hold, and are met whenever some set of clusters meets them', () => {
  forSeeds(runs, (random) => {
    const options = { strategies: ['duplicated', 'byRoom', 'aggregated'], spread: 1, groups: 0, downOrTainted: false };
    const request = someRequest(random, options);
    const { candidates, rules, replicas, room } = request;
    const isDivided = rules.replicaScheduling !== undefined;
    const last = isDivided ? [] : candidates.filter(() => random.chance(0.3)).map(({ name }) => ({ cluster: name }));
    const { outcome, targets = [] } = choose({ ...request, last });

    const willDo = (set) =>
      meets(rules.spreadConstraints, set) && (!isDivided || sum(set, ({ name }) => room(name)) >= replicas);
    expect(outcome).toBe(subsetsOf(candidates).some(willDo) ? 'placed' : 'unplaceable');
    const taken = candidates.filter(({ name }) => targets.some(({ cluster }) => cluster === name));
    expect(meets(rules.spreadConstraints, taken, { minima: !isDivided && outcome === 'placed' })).toBe(true);
  });
});

test('the reasoning has a clause for every cluster', () => {
  forSeeds(runs, (random) => {
    const request = someRequest(random, { strategies: all });
    const { clusters, steps } = choose(request).reasoning();
    expect([...clusters.keys()]).toEqual(request.candidates.map(({ name }) => name));
    expect([...clusters.values(), ...steps].filter((text) => /^$|undefined|NaN|Infinity/.test(text))).toEqual([]);
  });
});

test.each([
  ['equal weights', { replicaScheduling: {} }],
  ['equal room', { replicaScheduling: byRoom }],
  ['Aggregated', { replicaScheduling: aggregated }],
  ['a spread', { spreadConstraints: [{ maxGroups: 1 }] }],
])('ties under %s fall evenly on the clusters', (_, rules) => {
  const candidates = ['member1', 'member2', 'member3', 'member4'].map((name) => candidate(name));
  const winners = Array.from({ length: 1000 }, (_, index) => {
    const request = requestFor({ template: `web-${index}`, rules, candidates, replicas: 1, room: () => 10 });
    return choose(request).targets[0].cluster;
  });
  for (const { name } of candidates) expect(winners.filter((winner) => winner === name).length).toBeGreaterThan(200);
});
