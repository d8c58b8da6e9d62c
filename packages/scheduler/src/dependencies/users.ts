import { applicationOfVariant, isWorkloadKind, refOfKey, type ObjectKey } from '@flotilla/core';
import type { Reader, StoredObject, Work } from '@flotilla/store';
import { applicationsOfCopy } from '../works/groups.ts';

interface Dependency {
  key: ObjectKey;
  variant?: string;
  otherApplications?: readonly string[];
  renderedFor?: ReadonlySet<string>;
  chosenByOthers?: ReadonlySet<string>;
}

/** The applications that each have a variant of this workload. They are versions of one deployment, as staging and prod are. */
export function counterpartsIn(object: StoredObject | undefined): readonly string[] {
  return object?.variants && isWorkloadKind(refOfKey(object.key)) ? object.applications : [];
}

/**
 * The workloads' Works that need a template, or this variant of it. A workload needs the variant of its own application.
 * One whose applications have none takes the variant that a policy puts on its cluster, and otherwise needs them all.
 * It never takes a counterpart's, or prod would get staging's Secret when it prunes its own.
 */
export function usersOf(reader: Reader, dependency: Dependency): Work[] {
  const { key, variant, otherApplications = [], renderedFor, chosenByOthers } = dependency;
  const users = reader.find('works', 'needs', key);
  if (variant === undefined) return users;
  const own = applicationOfVariant(variant);
  let counterparts: Set<string> | undefined;
  const isOfCounterpart = ({ template }: Work, applications: readonly string[]) => {
    counterparts ??= new Set(reader.find('objects', 'application', own).flatMap(counterpartsIn));
    // The workload's own variant may be pruned, and still run.
    const isOtherVersion = counterpartsIn(reader.get('objects', template)).includes(own);
    return isOtherVersion || applications.some((name) => counterparts?.has(name));
  };
  return users.filter((work) => {
    if (renderedFor?.has(work.cluster) === false) return false;
    const applications = applicationsOfCopy(reader, work);
    if (applications.includes(own)) return true;
    if (isOfCounterpart(work, applications)) return false;
    return !applications.some((name) => otherApplications.includes(name)) && !chosenByOthers?.has(work.cluster);
  });
}
