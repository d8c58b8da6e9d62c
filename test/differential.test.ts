import { stringifyJson } from '@flotilla/core';
import { expect, test } from 'vitest';
import { choosyWidgetDefinition, subjectsFor } from './differential/edits.ts';
import { Sequence } from './differential/sequence.ts';
import { configMap, hubForFile, members, namespace, pathTo, proxyForFile, uniqueName } from './harness/index.ts';
import { kubectl, outputOf } from './harness/programs.ts';

/** DIFFERENTIAL_SEEDS=40 runs the seeds 1 to 40, and DIFFERENTIAL_SEEDS=17-17 runs one. */
const [lastSeed, firstSeed = 1] = (process.env.DIFFERENTIAL_SEEDS ?? '3').split('-').map(Number).reverse();
const seedsAtOnce = 10;
const rounds = 8;

const [member, control] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });
const group = `${uniqueName()}.example.com`;
await control.create(choosyWidgetDefinition(group));
await hub.deploy([choosyWidgetDefinition(group)], { app: 'definition', to: 'all' });

const kubectlApply = (cluster, objects) =>
  kubectl(cluster, ['apply', '--validate=false', '-o', 'name', '-f', '-'], {
    stdin: objects.map((object) => stringifyJson(object)).join('\n'),
  });

const seeds = Array.from({ length: lastSeed - firstSeed + 1 }, (_, index) => firstSeed + index);
const batches = seeds
  .filter((_, at) => at % seedsAtOnce === 0)
  .map((first) => [first, Math.min(first + seedsAtOnce - 1, lastSeed)]);

test.each(batches)(
  'what kubectl apply achieves with random edits, Flotilla achieves, and then it is silent (seeds %i to %i)',
  async (first, last) => {
    const ns = uniqueName();
    const options = { app: ns, to: 'all' };
    const sequences = seeds
      .filter((seed) => seed >= first && seed <= last)
      .flatMap((seed) =>
        Object.entries(subjectsFor(group)).map(
          ([kind, subject]) => new Sequence(`${kind}-${seed}`, ns, subject, { member, control }),
        ),
      );
    const manifestsOf = (some) => some.map(({ manifest }) => manifest);
    await Promise.all([
      outputOf(kubectlApply(control, [namespace(ns), ...manifestsOf(sequences)])),
      outputOf(kubectlApply(member, [namespace(ns), ...manifestsOf(sequences.filter(({ isAdopted }) => isAdopted))])),
    ]);

    let looks = 0;
    /** The marker's round trip lets the agent's watches catch up first. */
    async function deploy() {
      await hub.deploy([configMap(ns, 'marker', { looks: `${++looks}` })], options);
      const policies = sequences.map((sequence) => sequence.policy(looks));
      await hub.client.apply([...manifestsOf(sequences), ...policies], { ...options, adopt: true });
      const unsettled = async () =>
        (await hub.client.status({ app: ns })).templates.flatMap(({ name, placement, targets: [target] }) =>
          placement !== 'Scheduling' && target?.state === 'Applied'
            ? []
            : `${sequences.find((sequence) => sequence.name === name)?.story()}${target?.state}: ${target?.message}`,
        );
      await expect.poll(unsettled, { timeout: 60_000 }).toEqual([]);
    }
    const writesTo = ({ manifest }) =>
      proxy.requests.filter(({ method, url }) => method !== 'GET' && url.startsWith(`${pathTo(manifest)}?`));

    let compared = 0;
    for (let round = 0; round < rounds; round++) {
      await Promise.all(sequences.map((sequence) => sequence.advance()));
      const [{ stdout }] = await Promise.all([kubectlApply(control, manifestsOf(sequences)), deploy()]);
      const successes = await Promise.all(
        sequences.map((sequence) => sequence.check(stdout.includes(`/${sequence.name}\n`))),
      );
      compared += successes.filter(Boolean).length;

      proxy.requests.length = 0;
      await deploy();
      for (const sequence of sequences)
        expect(
          writesTo(sequence).map(({ body }) => String(body)),
          sequence.story(),
        ).toEqual([]);
      const { templates } = await hub.client.status({ app: ns });
      expect(templates.filter(({ targets }) => targets[0].drift?.length)).toEqual([]);
    }
    // Otherwise there was little to compare with.
    expect(compared).toBeGreaterThan((sequences.length * rounds) / 2);
    // A cluster has only so many addresses and node ports.
    const services = manifestsOf(sequences).filter(({ kind }) => kind === 'Service');
    await Promise.all([hub.remove(services), ...services.map((service) => control.delete(service))]);
  },
  600_000,
);
