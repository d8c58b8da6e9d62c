import { Fault, type ImageOverrider } from '@flotilla/core';

const tag = String.raw`\w[\w.-]{0,127}`;
const digest = String.raw`[A-Za-z][\w+.-]*:[\dA-Fa-f]{32,}`;
const host = String.raw`localhost|[\w-]*\.[\w.-]*(?::\d+)?|(?:[\w-]+|\[[\dA-Fa-f:]+\]):\d+`;
const reference = new RegExp(String.raw`^(?:(${host})/)?([A-Za-z\d][\w./-]*)(?::(${tag}))?(?:@(${digest}))?$`);
const tagOrDigest = new RegExp(`^(${tag}|${digest})$`);

/**
 * `add` appends to a component. As in Karmada, Tag means the digest if there is no tag, and an `add` that makes an
 * invalid tag changes nothing. A digest beside a tag is dropped when the tag changes, since it would overrule the tag.
 */
export function changeImage(
  image: string,
  { component, operator }: ImageOverrider,
  text: string,
  path: string,
): string {
  const [, Registry = '', Repository, ownTag, ownDigest] = reference.exec(image) ?? [];
  if (!Repository) throw new Fault('Invalid', `cannot read ${path} as an image`);
  const parts = { Registry, Repository, Tag: ownTag ?? ownDigest ?? '' };
  const changed = { add: parts[component] + text, replace: text, remove: '' }[operator];

  if (component !== 'Tag' || operator === 'remove' || tagOrDigest.test(changed)) parts[component] = changed;
  else if (operator === 'replace') throw new Fault('Invalid', 'has a value that is neither a tag nor a digest');

  const name = parts.Registry ? `${parts.Registry}/${parts.Repository}` : parts.Repository;
  if (ownTag && ownDigest && parts.Tag === ownTag) return `${name}:${ownTag}@${ownDigest}`;
  return parts.Tag ? `${name}${parts.Tag.includes(':') ? '@' : ':'}${parts.Tag}` : name;
}
