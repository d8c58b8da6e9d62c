import { applyPatch, listAt, pointerSteps, stringAt } from '@flotilla/core';
import type { ImageOverrider, Json, CommandArgsOverrider } from '@flotilla/core';
import { changeText } from './change-text.ts';
import { changeImage } from './image.ts';
import type { Variables } from './variables.ts';

const kindsWithPodTemplate = ['Deployment', 'ReplicaSet', 'DaemonSet', 'StatefulSet', 'Job'];

/** The containers that Karmada's overriders change. The API group is ignored. Init containers and CronJobs are skipped. */
function containersOf(manifest: Json): { path: string; container: Json }[] {
  const kind = stringAt(manifest, 'kind') ?? '';
  if (kind !== 'Pod' && !kindsWithPodTemplate.includes(kind)) return [];
  const list = kind === 'Pod' ? '/spec/containers' : '/spec/template/spec/containers';
  return listAt(manifest, ...pointerSteps(list)).map((container, index) => ({ path: `${list}/${index}`, container }));
}

export function overrideImages(manifest: Json, overrider: ImageOverrider, variables: Variables): Json {
  const { predicate, operator, value } = overrider;
  const paths = predicate
    ? [variables.inPointer(predicate.path)]
    : containersOf(manifest).map(({ path }) => `${path}/image`);
  return paths.reduce((result, path) => {
    const text = operator === 'remove' ? '' : variables.inText(value ?? '');
    return changeText(result, path, (image) => changeImage(image, overrider, text, path));
  }, manifest);
}

/** `add` appends. `remove` takes out every word that equals one of those given. */
export function overrideWords(
  manifest: Json,
  field: 'command' | 'args',
  { containerName, operator, value }: CommandArgsOverrider,
  variables: Variables,
): Json {
  return containersOf(manifest)
    .filter(({ container }) => stringAt(container, 'name') === variables.inText(containerName))
    .reduce((result, { path, container }) => {
      const given: Json[] = (value ?? []).map((word) => variables.inText(word));
      const current = listAt(container, field);
      const words = operator === 'add' ? [...current, ...given] : current.filter((word) => !given.includes(word));
      if (words.length === current.length) return result;
      return applyPatch(result, { operator: 'add', path: `${path}/${field}`, value: words });
    }, manifest);
}
