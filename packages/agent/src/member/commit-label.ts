import { isBuiltInGroup, mapAt, memberLabels, type JsonObject } from '@flotilla/core';
import { kindOf, labelOf, withMetadata } from './metadata.ts';

/**
 * Labels an object with the store's latest commit. A store that lacks a commit named on a member has gone back in time.
 * The label is added only to writes that happen anyway, and is in no manifest, so it is never a difference. A custom
 * resource gets none, since its operator may copy labels to pods, which would then restart at every apply.
 */
export function withCommit(body: JsonObject, commit: string | undefined): JsonObject {
  if (commit === undefined || !isBuiltInGroup(kindOf(body).group)) return body;
  return withMetadata(body, { labels: { ...mapAt(body, 'metadata', 'labels'), [memberLabels.commit]: commit } });
}

export function commitOn(live: JsonObject | null | undefined): string | undefined {
  return live ? labelOf(live, memberLabels.commit) : undefined;
}
