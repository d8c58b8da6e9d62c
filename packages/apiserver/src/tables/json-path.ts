import { isJsonObject, valueAt, type Json } from '@flotilla/core';

type Step = (value: Json) => (Json | undefined)[];

const children = (value: Json) => (Array.isArray(value) ? value : isJsonObject(value) ? Object.values(value) : []);

function filter(path: string, operator: string | undefined, literal = ''): Step {
  const wanted = literal.replace(/^(["'])(.*)\1$/, '$2');
  const passes = (item: Json) => {
    const [found] = valuesAt(item, path);
    if (found === undefined || operator === undefined) return found !== undefined;
    return (typeof found !== 'object' && String(found) === wanted) === (operator === '==');
  };
  return (value) => (Array.isArray(value) ? value.filter(passes) : []);
}

/** Each form of a step, with what it makes of the groups that it captured. */
const forms: [RegExp, (...groups: string[]) => Step][] = [
  [/^(?:\.\*|\[\*\])/, () => children],
  [/^\.((?:\\.|[^.[\\])+)/, (key) => (value) => [valueAt(value, key.replaceAll(/\\(.)/g, '$1'))]],
  [/^\.?\[(["'])(.*?)\1\]/, (_quote, key) => (value) => [valueAt(value, key.replaceAll('\\.', '.'))]],
  [/^\[(-?\d+)(?::\d*)?\]/, (index) => (value) => (Array.isArray(value) ? [value.at(Number(index))] : [])],
  [/^\[\? ?\( ?@([^\s=!<>)]*) ?(?:([=!]=) ?("[^"]*"|'[^']*'|[^\s)]+) ?)?\)\]/, filter],
];

/** The part of JSONPath that printer columns use: keys, positions, `*`, and filters by equality. Other paths find nothing. */
export function valuesAt(root: Json, path: string): Json[] {
  let values = [root];
  for (let rest = path; rest !== '' && values.length > 0;) {
    const text = rest;
    const [pattern, stepFrom] = forms.find(([form]) => form.test(text)) ?? [];
    const [whole, ...groups] = pattern?.exec(text) ?? [];
    if (!whole || !stepFrom) return [];
    values = values.flatMap(stepFrom(...groups)).filter((value) => value !== undefined);
    rest = text.slice(whole.length);
  }
  return values;
}
