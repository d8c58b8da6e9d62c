import { isKind, kinds, memberLabels, protectionOf, type JsonObject, type ObjectRef } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';
import { labelOf, uidOf } from '../member/metadata.ts';
import { ownerOf } from '../member/ownership.ts';

export interface GuardInput {
  hubName: string;
  ref: ObjectRef;
  record: ObjectRecord;
  live: JsonObject;
}

/** Returns the reason why an object must not be deleted, if there is one. */
type Guard = (input: GuardInput) => string | undefined;

export function cameFromUnconfirmedCreate(record: ObjectRecord, live: JsonObject): boolean {
  return record.unconfirmedCreates?.workIds.includes(labelOf(live, memberLabels.workId) ?? '') ?? false;
}

const notOurs: Guard = ({ hubName, ref, live }) =>
  ownerOf(live, ref) === hubName ? undefined : "it is not this hub's";

const replaced: Guard = ({ record, live }) =>
  record.uid !== undefined && record.uid !== uidOf(live) && !cameFromUnconfirmedCreate(record, live)
    ? 'someone has replaced the object that this hub wrote'
    : undefined;

const protectedOnMember: Guard = ({ live }) => protectionOf(live);

const systemNamespace: Guard = ({ ref }) =>
  isKind(ref, kinds.namespace) && ['default', 'kube-system', 'kube-public', 'kube-node-lease'].includes(ref.name)
    ? "it is one of the cluster's own namespaces"
    : undefined;

export function reasonToKeep(input: GuardInput): string | undefined {
  return [notOurs, replaced, protectedOnMember, systemNamespace].map((guard) => guard(input)).find(Boolean);
}
