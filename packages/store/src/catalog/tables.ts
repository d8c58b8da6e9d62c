import {
  groupKindOf,
  isPolicy,
  kindKey,
  type GroupKind,
  type ObjectKey,
  type Resource,
  type ResourceSelector,
} from '@flotilla/core';
import type * as row from './rows.ts';

interface Shapes {
  objects: { row: row.StoredObject; index: 'kind' | 'kindInNamespace' | 'application' | 'selects' };
  deletions: { row: row.Deletion; index: 'template' };
  members: { row: row.Member; index: 'clusterUid' };
  formerMembers: { row: row.FormerMember; index: never };
  memberStatuses: { row: row.MemberStatus; index: 'kindsHash' };
  discoveries: { row: row.Discovery; index: never };
  bindings: { row: row.Binding; index: 'policy' };
  revisions: { row: row.Revision; index: 'template' | 'kind' };
  works: { row: row.Work; index: 'template' | 'cluster' };
  events: { row: row.TemplateEvent; index: 'template' };
}

export type TableName = keyof Shapes;
export type Row<T extends TableName> = Shapes[T]['row'];
export type IndexName<T extends TableName> = Shapes[T]['index'];

/** A row with the resource version of its last write. */
export type Stored<T extends TableName> = Row<T> & { version: number };

export interface TableSpec<T extends TableName> {
  keyOf(row: Row<T>): string;
  /** For each index, the terms under which a row is found. */
  indexes: Record<IndexName<T>, (row: Row<T>) => readonly string[]>;
  /** Encrypted in Redis. Every manifest and every drifted value is, since secrets are not only found in Secrets. */
  sealed?(row: Row<T>): boolean;
}

/** A cluster's name has no slash, so the two parts cannot run into each other. */
export function workKey(cluster: string, template: ObjectKey): string {
  return `${cluster}/${template}`;
}

/** Finds the policies with a selector for just this. An empty namespace or name stands for any. */
export function selectorTerm({ group, kind }: GroupKind, namespace: string, name: string): string {
  return JSON.stringify([group, kind, namespace, name]);
}

export function termOfSelector(policy: Resource, selector: ResourceSelector): string {
  return selectorTerm(
    groupKindOf(selector),
    policy.metadata.namespace ?? selector.namespace ?? '',
    selector.name ?? '',
  );
}

const always = () => true;
const byTemplate = ({ template }: { template: ObjectKey }) => [template];

export const tables: { [T in TableName]: TableSpec<T> } = {
  objects: {
    keyOf: ({ key }) => key,
    indexes: {
      kind: ({ body }) => [kindKey(groupKindOf(body))],
      application: ({ applications }) => applications,
      kindInNamespace: ({ body }) => [selectorTerm(groupKindOf(body), body.metadata.namespace ?? '', '')],
      selects: ({ body }) =>
        isPolicy(body) ? body.spec.resourceSelectors.map((selector) => termOfSelector(body, selector)) : [],
    },
    sealed: always,
  },
  deletions: { keyOf: ({ templateUid }) => templateUid, indexes: { template: byTemplate } },
  members: { keyOf: ({ name }) => name, indexes: { clusterUid: ({ clusterUid }) => [clusterUid] }, sealed: always },
  formerMembers: { keyOf: ({ clusterUid }) => clusterUid, indexes: {} },
  memberStatuses: {
    keyOf: ({ name }) => name,
    indexes: { kindsHash: ({ kindsHash }) => (kindsHash ? [kindsHash] : []) },
  },
  discoveries: { keyOf: ({ hash }) => hash, indexes: {} },
  bindings: {
    keyOf: ({ template }) => template,
    indexes: { policy: ({ policy, placements }) => [policy, ...placements.map((placement) => placement.policy)] },
  },
  revisions: {
    keyOf: ({ id }) => id,
    indexes: { template: byTemplate, kind: ({ manifest }) => [kindKey(groupKindOf(manifest))] },
    sealed: always,
  },
  works: {
    keyOf: ({ cluster, template }) => workKey(cluster, template),
    indexes: { template: byTemplate, cluster: ({ cluster }) => [cluster] },
    sealed: ({ report }) => report?.observed?.drift !== undefined,
  },
  events: { keyOf: ({ id }) => id, indexes: { template: byTemplate } },
};

export function isTableName(name: string): name is TableName {
  return Object.hasOwn(tables, name);
}
