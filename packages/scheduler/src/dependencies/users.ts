import { applicationOfVariant, type ObjectKey } from '@flotilla/core';
import type { Reader, Work } from '@flotilla/store';
import { applicationsOfCopy } from '../works/groups.ts';

interface Dependency {
  key: ObjectKey;
  variant?: string;
  otherApplications?: readonly string[];
  renderedFor?: ReadonlySet<string>;
  chosenByOthers?: ReadonlySet<string>;
}

/**
 * The workloads' Works that need a template, or this variant of it. A workload needs the variant of its own application.
 * One whose applications have none takes the variant that a policy puts on its cluster, and otherwise needs them all.
 */
export function usersOf(reader: Reader, dependency: Dependency): Work[] {
  const { key, variant, otherApplications = [], renderedFor, chosenByOthers } = dependency;
  const users = reader.find('works', 'needs', key);
  if (variant === undefined) return users;
  return users.filter((work) => {
    if (renderedFor?.has(work.cluster) === false) return false;
    const applications = applicationsOfCopy(reader, work);
    if (applications.includes(applicationOfVariant(variant))) return true;
    return !applications.some((name) => otherApplications.includes(name)) && !chosenByOthers?.has(work.cluster);
  });
}
