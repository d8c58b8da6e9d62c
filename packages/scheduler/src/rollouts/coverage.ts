import { describeKey, type ObjectKey } from '@flotilla/core';

/** One of a rollout's templates, as far as it matters where it can be tried. */
export interface Part {
  template: ObjectKey;
  applications: readonly string[];
  runsPods: boolean;
}

/** What the clusters of one stage can try. */
export interface Coverage {
  /** Those that a cluster which can be reached has, or is to get. */
  present: Set<Part>;
  /** Those that one of its clusters would have but for an outage, a drain or a failover, each with that reason. */
  missing: Map<Part, string>;
  /** Those whose new content waits for this stage. */
  awaited: Set<Part>;
}

export function emptyCoverage(): Coverage {
  return { present: new Set(), missing: new Map(), awaited: new Set() };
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
 * some are for later stages alone. But they must have its application, with a workload if it is one, and must not
 * have lost the template or a workload of that application.
 */
export function gapIn({ present, missing }: Omit<Coverage, 'awaited'>, wanted: readonly Part[]): string | undefined {
  const [own, concerned] = [new Set(wanted), applicationsOf(wanted)];
  for (const [part, reason] of missing) {
    if (!present.has(part) && (own.has(part) || (part.runsPods && isIn(part, concerned))))
      return `has no cluster that runs ${describeKey(part.template)}: ${reason}`;
  }
  const withAnything = applicationsOf([...present]);
  const withWorkloads = applicationsOf([...present].filter(({ runsPods }) => runsPods));
  const untried = wanted.find((part) => !isIn(part, part.runsPods ? withWorkloads : withAnything));
  if (!untried) return undefined;
  const [application] = untried.applications;
  const what = application === undefined || isIn(untried, withAnything) ? describeKey(untried.template) : undefined;
  return `has no cluster with ${what ?? `the application ${application}`}`;
}
