import { describeKey, type ObjectKey } from '@flotilla/core';

/** One of a rollout's templates, as far as it matters where it can be tried. */
export interface StagedTemplate {
  template: ObjectKey;
  applications: readonly string[];
  runsPods: boolean;
}

/** New content that is to go somewhere. */
export interface NewContent {
  item: StagedTemplate;
  /** It is to run pods there, so it must have been tried beside some. */
  needsPods: boolean;
}

/** What the clusters of one stage can try. */
export interface Coverage {
  /** Those that a cluster which can be reached has, or is to get. */
  present: Set<StagedTemplate>;
  /** Those of them that run pods there. */
  running: Set<StagedTemplate>;
  /** Those that one of its clusters would have but for an outage, a drain or a failover, each with that reason. */
  missing: Map<StagedTemplate, string>;
  /** The new content that waits for this stage. */
  awaited: NewContent[];
}

export function emptyCoverage(): Coverage {
  return { present: new Set(), running: new Set(), missing: new Map(), awaited: [] };
}

/** A template in no application goes with all the rollout's others. */
const anyApplication = '';

function applicationsOf(items: readonly StagedTemplate[]): Set<string> {
  return new Set(items.length > 0 ? [anyApplication, ...items.flatMap(({ applications }) => applications)] : []);
}

function isIn({ applications }: StagedTemplate, names: ReadonlySet<string>): boolean {
  return applications.length > 0 ? applications.some((name) => names.has(name)) : names.has(anyApplication);
}

/**
 * Why these clusters can show nothing about this new content, if they cannot. They need not have every template, since
 * some are for later stages alone. But they must have its application, with running pods if it is to run some, and must not
 * have lost the template or a workload of that application.
 */
export function gapIn(
  { present, running, missing }: Omit<Coverage, 'awaited'>,
  wanted: readonly NewContent[],
): string | undefined {
  const own = new Set(wanted.map(({ item }) => item));
  const concerned = applicationsOf([...own]);
  for (const [item, reason] of missing) {
    if (!present.has(item) && (own.has(item) || (item.runsPods && isIn(item, concerned))))
      return `has no cluster that runs ${describeKey(item.template)}: ${reason}`;
  }
  const [withAnything, withPods] = [applicationsOf([...present]), applicationsOf([...running])];
  const untried = wanted.find(({ item, needsPods }) => !isIn(item, needsPods ? withPods : withAnything))?.item;
  if (!untried) return undefined;
  const [application] = untried.applications;
  if (application !== undefined && !isIn(untried, withAnything))
    return `has no cluster with the application ${application}`;
  return `has no cluster that runs ${describeKey(untried.template)}`;
}
