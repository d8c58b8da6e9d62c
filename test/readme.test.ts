import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { findPrograms, freePort } from '@flotilla/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import { blocksIn } from '../scripts/docs/markdown.ts';
import { clustersForTest, deployment, root, scratchFolder, start } from './harness/index.ts';
import { outputOf } from './harness/programs.ts';

const readme = readFileSync(`${root}README.md`, 'utf8');

test("the README's commands for a cluster of one's own work as they are written", async () => {
  const [[cluster], programs] = await Promise.all([
    clustersForTest(['own']),
    findPrograms(['redis-server', 'kubectl']),
  ]);
  const home = scratchFolder({ '.kube/config': readFileSync(cluster.kubeconfig) });
  const env = {
    HOME: home,
    PATH: [`${home}/bin`, ...Object.values(programs).map(dirname), process.env.PATH].join(':'),
    npm_config_prefix: home,
    npm_config_offline: 'true',
    // Whoever runs the tests may have followed the README too, and have a hub on the usual port.
    FLOTILLA_LISTEN: `127.0.0.1:${await freePort()}`,
    BROWSER: 'true',
    FLOTILLA_KUBECONFIG: undefined,
    FLOTILLA_REDIS: undefined,
  };
  const type = (line) => start('bash', ['-c', `exec ${line}`], { env });

  const { text } = blocksIn(readme).find((block) => /^flotilla join /m.test(block.text));
  let output = '';
  for (const line of text.split('\n').filter((one) => /^\w/.test(one))) {
    const running = type(line);
    if (line.startsWith('flotilla hub')) {
      onTestFinished(() => running.stop());
      await running.printed('is serving');
    } else output += await outputOf(running.ended);
  }
  expect(output).toContain('Deployment/hello/web (application hello) is placed on 1 of 1 cluster');
  expect(output).toMatch(/HEALTHY-CLUSTERS\nweb [^]*\/ui\//);
  const web = deployment('hello', 'web');
  expect((await cluster.get(web)).spec.replicas).toBe(2);

  await outputOf(type(/(?<=`)flotilla unjoin [^`]+/.exec(readme)[0]).ended);
  expect(await cluster.get(web)).toBeUndefined();
});
