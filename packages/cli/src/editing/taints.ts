import { Fault, formatTaint, labelKey, labelValue, parseAs, taintEffects, taintsOf, withTaints } from '@flotilla/core';
import type { Resource, Taint } from '@flotilla/core';

/** Without an effect, this matches every taint with the key. */
type TaintName = Pick<Taint, 'key'> & Partial<Pick<Taint, 'effect'>>;

export interface TaintChanges {
  add: Taint[];
  remove: TaintName[];
}

const matches = ({ key, effect }: TaintName, taint: Taint) => taint.key === key && (!effect || taint.effect === effect);

function parseTaint(text: string): TaintName & Pick<Taint, 'value'> {
  const [, key, value, written] = /^([^=:]*)(?:=([^:]*))?(?::(.*))?$/s.exec(text) ?? [];
  const effect = taintEffects.find((known) => known === written);
  if (written !== undefined && !effect)
    throw new Fault('BadRequest', `The effect in ${text} must be ${taintEffects.join(' or ')}.`);
  return {
    key: parseAs(labelKey, key, `The key in ${text}`),
    ...(value && { value: parseAs(labelValue, value, `The value in ${text}`) }),
    effect,
  };
}

/** Reads `key[=value]:Effect`, `key[=value]:Effect-` and `key-`. */
export function parseTaintChanges(words: readonly string[]): TaintChanges {
  const remove = words.filter((word) => word.endsWith('-')).map((word) => parseTaint(word.slice(0, -1)));
  const add: Taint[] = [];
  for (const word of words.filter((other) => !other.endsWith('-'))) {
    const { effect, ...rest } = parseTaint(word);
    if (!effect) throw new Fault('BadRequest', `The taint ${word} needs an effect, as in ${word}:NoSchedule.`);
    const taint = { ...rest, effect };
    if ([...add, ...remove].some((other) => matches(other, taint)))
      throw new Fault('BadRequest', `The taint ${taint.key}:${effect} is changed twice. Give it once.`);
    add.push(taint);
  }
  return { add, remove };
}

export function retainted(cluster: Resource, { add, remove }: TaintChanges, overwrite: boolean): Resource {
  const { name } = cluster.metadata;
  const before = taintsOf(cluster);
  const missing = remove.find((named) => !before.some((taint) => matches(named, taint)));
  if (missing) {
    const taint = [missing.key, missing.effect].filter(Boolean).join(':');
    throw new Fault('NotFound', `Cluster/${name}: taint "${taint}" not found.`);
  }
  // An identical taint that exists already is kept, with its timeAdded.
  const fresh = add.filter((taint) => !before.some((old) => formatTaint(old) === formatTaint(taint)));
  const replaced = before.find((old) => fresh.some((taint) => matches(taint, old)));
  if (replaced && !overwrite) {
    throw new Fault(
      'AlreadyExists',
      `Cluster/${name} already has the taint ${formatTaint(replaced)}. To replace it, add --overwrite.`,
    );
  }
  const staying = before.filter((old) => ![...remove, ...fresh].some((named) => matches(named, old)));
  return withTaints(cluster, [...staying, ...fresh]);
}
