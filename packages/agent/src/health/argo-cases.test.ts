import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { verdictOn } from './judge.fixture.ts';

/** Statuses with the verdicts that Argo CD's contributors gave them. They are not part of the repository. */
const file = process.env.FLOTILLA_HEALTH_CASES ?? '../shared/health-cases.json';

test.skipIf(!existsSync(file)).each([
  ['with the shipped rules', {}, 0.05, 0.02],
  ['by the conventions alone', { shipped: [] }, 0.2, 0.06],
])("agrees with Argo CD's verdicts %s", async (title, rules, mostMissed, mostDoubted) => {
  const cases = await Promise.all(
    JSON.parse(readFileSync(file, 'utf8')).map(async (one) => {
      const { health } = await verdictOn(`${one.kind}.${one.apiVersion.split('/')[0]}`, one, rules);
      return { ...one, differs: (health.status === 'Healthy') !== (one.verdict === 'Healthy') };
    }),
  );
  const shareThatDiffers = (verdict) => {
    const all = cases.filter((one) => one.verdict === verdict);
    const kinds = all.filter(({ differs }) => differs).map(({ kind }) => kind);
    console.info(`${title}: ${kinds.length} of ${all.length} ${verdict} differ: ${[...new Set(kinds)].join(', ')}`);
    return kinds.length / all.length;
  };
  expect(shareThatDiffers('Degraded')).toBeLessThanOrEqual(mostMissed);
  expect(shareThatDiffers('Healthy')).toBeLessThanOrEqual(mostDoubted);
});
