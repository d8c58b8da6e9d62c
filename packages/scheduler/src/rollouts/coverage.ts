import { describeKey, type ObjectKey } from '@flotilla/core';

/** One of a rollout's templates, as far as it matters where it can be tried. */
export interface Part {
  template: ObjectKey;
  applications: readonly string[];
  runsPods: boolean;
}

/** New content that is to go somewhere. */
export interface Demand {
  part: Part;
  /** It is to run pods there, so it must have been tried beside some. */
  needsPods: boolean;
}

/** What the clusters of one stage can try. */
export interface Coverage {
  /** Those that a cluster which can be reached has, or is to get. */
  present: Set<Part>;
  /** Those of them that run pods there. */
  running: Set<Part>;
  /** Those that one of its clusters would have but for an outage, a drain or a failover, each with that reason. */
  missing: Map<Part, string>;
  /** The new content that waits for this stage. */
  awaited: Demand[];
}

export function emptyCoverage(): Coverage {
  return { present: new Set(), running: new Set(), missing: new Map(), awaited: [] };
}

/** A template in no application goes with all the rollout's others. */
const anyApplication = '';

function applicationsOf(parts: readonly Part[]): Set<string> {
  return new Set(parts.length > 0 ? [anyApplication, ...parts.flatMap(({ applications }) => applications)] : []);
}

function isIn({ applications }: Part, names: ReadonlySet<string>): boolean {
  return applications.length > 0 ? applications.some((name) => names.has(name)) : names.has(anyApplication);
}

/**
 * Why these clusters can show nothing about this new content, if they cannot. They need not have every template, since
 * some are for later stages alone. But they must have its application, with running pods if it is to run some, and must not
 * have lost the template or a workload of that application.
 */
export function gapIn(
  { present, running, missing }: Omit<Coverage, 'awaited'>,
  wanted: readonly Demand[],
): string | undefined {
  const own = new Set(wanted.map(({ part }) => part));
  const concerned = applicationsOf([...own]);
  for (const [part, reason] of missing) {
    if (!present.has(part) && (own.has(part) || (part.runsPods && isIn(part, concerned))))
      return `has no cluster that runs ${describeKey(part.template)}: ${reason}`;
  }
  const [withAnything, withPods] = [applicationsOf([...present]), applicationsOf([...running])];
  const untried = wanted.find(({ part, needsPods }) => !isIn(part, needsPods ? withPods : withAnything))?.part;
  if (!untried) return undefined;
  const [application] = untried.applications;
  if (application !== undefined && !isIn(untried, withAnything))
    return `has no cluster with the application ${application}`;
  return `has no cluster that runs ${describeKey(untried.template)}`;
}
