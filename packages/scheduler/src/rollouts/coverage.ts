import { describeKey, type ObjectKey } from '@flotilla/core';

export interface StagedTemplate {
  template: ObjectKey;
  applications: readonly string[];
  runsPods: boolean;
}

export interface NewContent {
  item: StagedTemplate;
  /** The content will run pods, so it must have been tested with running pods. */
  needsPods: boolean;
}

export interface Coverage {
  /** The templates that a reachable cluster of the stage has or should get. */
  present: Set<StagedTemplate>;
  /** The present templates that run pods there. */
  running: Set<StagedTemplate>;
  /** The templates that the stage lacks because of an outage, a drain or a failover, each with the reason. */
  missing: Map<StagedTemplate, string>;
  /** The new content that waits for this stage. */
  awaited: NewContent[];
}

export function emptyCoverage(): Coverage {
  return { present: new Set(), running: new Set(), missing: new Map(), awaited: [] };
}

/** Stands for templates in no application, which are grouped with all other templates of the rollout. */
const anyApplication = '';

function applicationNames(items: readonly StagedTemplate[]): Set<string> {
  return new Set(items.length > 0 ? [anyApplication, ...items.flatMap(({ applications }) => applications)] : []);
}

function isIn({ applications }: StagedTemplate, names: ReadonlySet<string>): boolean {
  return applications.length > 0 ? applications.some((name) => names.has(name)) : names.has(anyApplication);
}

/**
 * Why a stage cannot test this new content. Undefined if it can. A stage need not have every template, since some are
 * only for later stages. It must have the content's application, with running pods if the content runs pods, and it
 * must not have lost the template or a workload of that application.
 */
export function gapIn(
  { present, running, missing }: Omit<Coverage, 'awaited'>,
  wanted: readonly NewContent[],
): string | undefined {
  const own = new Set(wanted.map(({ item }) => item));
  const concerned = applicationNames([...own]);
  for (const [item, reason] of missing) {
    if (!present.has(item) && (own.has(item) || (item.runsPods && isIn(item, concerned))))
      return `has no cluster that runs ${describeKey(item.template)}: ${reason}`;
  }
  const [withAnything, withPods] = [applicationNames([...present]), applicationNames([...running])];
  const untried = wanted.find(({ item, needsPods }) => !isIn(item, needsPods ? withPods : withAnything))?.item;
  if (!untried) return undefined;
  const [application] = untried.applications;
  if (application !== undefined && !isIn(untried, withAnything))
    return `has no cluster with the application ${application}`;
  return `has no cluster that runs ${describeKey(untried.template)}`;
}
