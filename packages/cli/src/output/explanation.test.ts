import { expect, test } from 'vitest';
import { formatLine } from './diff.ts';
import { explanationLines } from './explanation.ts';

const fleet = Array.from({ length: 100 }, (_, index) => `c${index}`);
const policy = { group: 'policy.karmada.io', kind: 'PropagationPolicy', namespace: 'shop', name: 'web' };

function shown(parts) {
  const web = { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'web', applications: [] };
  const empty = { targets: [], namedBy: [], clusters: [], placements: [], overrides: [], dependencies: [] };
  const policies = [{ policy, outcome: 'Claims', reason: 'it selects the object by name' }];
  const explanation = { subject: 'template', placement: 'Scheduled', ...web, ...empty, policies, ...parts };
  return explanationLines(explanation).map(formatLine);
}

test('a hundred clusters fit on a page, and the one in trouble is on it', () => {
  const output = shown({
    clusters: fleet.map((cluster, index) =>
      index < 60
        ? { cluster, chosen: true, reasons: ['it matches the placement'] }
        : { cluster, chosen: false, reasons: [`it has the label name=${cluster}`] },
    ),
    targets: [
      ...fleet.slice(0, 59).map((cluster) => ({ cluster, state: 'Applied' })),
      { cluster: 'c59', state: 'Held', hold: 'Suspended', message: 'the cluster is suspended' },
    ],
  });
  expect(output.length).toBeLessThan(30);
  expect(output).toContain('  c0, c1, c2, c3 and 55 more   Applied   it matches the placement');
  expect(output).toContain('  and 28 more clusters; --cluster NAME shows one, and -o json all');
  expect(output).toContain('  c59   Suspended   the cluster is suspended');
});

test('an object on a hub without policies is told so', () => {
  expect(shown({ placement: 'Unclaimed', policies: [] }).join('\n')).toContain('no propagation policy at all');
});
