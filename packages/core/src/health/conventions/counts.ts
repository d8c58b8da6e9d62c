import { stringifyJson } from '../../json/text.ts';
import { numberAt, stringAt, type JsonObject } from '../../json/value.ts';
import { healthy, progressing } from '../health.ts';
import type { Finding } from './finding.ts';

const nouns = ['Replicas', 'Nodes', 'Members', 'Instances', 'Pods'];

function firstNumber(part: JsonObject, ...keys: string[]): number | undefined {
  return keys.map((key) => numberAt(part, key)).find((value) => value !== undefined);
}

function compared(have: number | undefined, wanted: number | undefined, what: string): Finding[] {
  if (have === undefined || wanted === undefined) return [];
  return [(have < wanted ? progressing : healthy)(`${have} of ${wanted} ${what}`)];
}

/**
 * The findings in the counts of a status, or of one part of it.
 * @param spec The object's spec for the top level of a status, and empty for a nested part.
 */
export function countFindings(part: JsonObject, spec: JsonObject, claimsHealthy: boolean): Finding[] {
  const keepsOldPods = /"partition":"?[1-9]|"OnDelete"/.test(stringifyJson(spec.updateStrategy ?? spec.strategy ?? {}));
  const byNoun = nouns.flatMap((noun) => {
    const plain = noun.toLowerCase();
    // An operator may scale by itself, so once it reports health its own count overrules the spec's.
    const asked = claimsHealthy ? undefined : numberAt(spec, plain);
    const expected = firstNumber(part, `desired${noun}`, `expected${noun}`);
    const wanted = expected ?? asked ?? numberAt(part, plain);
    const updated = numberAt(part, `updated${noun}`);
    // A count of zero is often left out.
    const none = (updated ?? numberAt(part, `expected${noun}`)) === undefined || claimsHealthy ? undefined : 0;
    const ready = firstNumber(part, `ready${noun}`, `available${noun}`, `${plain}Ready`, `healthy${noun}`) ?? none;
    const toUpdate = numberAt(part, `expectedUpdated${noun}`) ?? (keepsOldPods ? undefined : wanted);
    return [
      ...compared(ready, wanted, `${plain} are ready`),
      ...compared(numberAt(part, `available${noun}`), wanted, `${plain} are available`),
      ...compared(updated, toUpdate, `${plain} are updated`),
    ];
  });
  const wantedHealthy = firstNumber(part, 'desiredHealthy', 'expectedMachines');
  const [, have, wanted] = /^(\d+)\/(\d+)$/.exec(stringAt(part, 'ready') ?? '') ?? [];
  return [
    ...byNoun,
    ...compared(numberAt(part, 'numberReady'), numberAt(part, 'desiredNumberScheduled'), 'pods are ready'),
    ...compared(numberAt(part, 'currentHealthy'), wantedHealthy, 'are healthy'),
    ...(have ? compared(Number(have), Number(wanted), 'are ready') : []),
  ];
}
