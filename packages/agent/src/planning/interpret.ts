import {
  describeNotKept,
  diffResources,
  mapAt,
  notChecked,
  refOf,
  refusalReasons,
  scrubSecretValues,
  stringAt,
  withoutOrigin,
} from '@flotilla/core';
import type { Check, JsonObject, Resource } from '@flotilla/core';
import type { Outcome, DryRunResult, ReleasedWork } from '@flotilla/store';
import { releaseOf } from '../adopting/helm-release.ts';
import { ownerOf } from '../member/ownership.ts';
import type { DryRunWrite } from './dry-run-connection.ts';

export interface DryRunTrace {
  hubName: string;
  work: ReleasedWork;
  outcome: Outcome;
  /** The writes to the Work's object, in order. */
  writes: readonly DryRunWrite[];
  /** The objects that the executor read. */
  seen: readonly JsonObject[];
  /** The Work's namespace would be created first. */
  lacksNamespace: boolean;
}

const passed: Check = { result: 'passed' };

/** Says what a real apply of the Work would do. */
export function interpret(trace: DryRunTrace): DryRunResult {
  const { work, outcome, writes, seen, lacksNamespace } = trace;
  // The report is already scrubbed of the Work's Secret values, but a member may also quote the live ones.
  const message = seen.reduce((text, live) => scrubSecretValues(text, content(live)), outcome.message);
  if (outcome.state === 'Left')
    return { action: 'leave', diff: [], check: passed, note: `It stays, because ${message}` };
  if (outcome.state === 'Removed') {
    const deletedUid = stringAt(writes[0]?.before, 'metadata', 'uid');
    return deletedUid
      ? { action: 'delete', diff: [], check: passed, deletedUid }
      : { action: 'none', diff: [], check: passed, note: 'It is gone from the cluster already' };
  }
  if (outcome.reason === refusalReasons.data || outcome.reason === refusalReasons.mark) {
    const held = { kind: 'Brake', reason: `${message}, and that needs a confirmation` } as const;
    return { action: 'delete', diff: [], check: passed, held };
  }
  if (outcome.state !== 'Applied') return { check: checkOf({ ...outcome, message }) };
  const { notKept, warnings } = outcome.observed ?? {};
  // Without a write, the warnings would be from an earlier write.
  const effect = { ...effectOf(trace), warnings: writes.length > 0 ? warnings : undefined };
  if (notKept) {
    const failure = `It would be written, but the cluster ${describeNotKept(notKept)}`;
    return { ...effect, check: { result: 'failed', reason: 'FieldNotKept', message: failure } };
  }
  if (!lacksNamespace) return { ...effect, check: passed };
  const { namespace } = work.manifest.metadata;
  return { ...effect, check: notChecked('Prerequisite', `the namespace ${namespace} is created in this change`) };
}

function checkOf({ reason, message }: Outcome): Check {
  if (reason === 'Unauthorized' || reason === 'Throttled') return notChecked('Unreachable', message);
  if (reason === 'Terminating' || reason === 'Conflict') return notChecked('Unsettled', message);
  return { result: 'failed', reason, message };
}

function effectOf({ hubName, work, outcome, writes }: DryRunTrace): Omit<DryRunResult, 'check'> {
  const [first] = writes;
  if (!first) return { action: 'none', diff: [], note: whyUntouched(work, outcome) };
  const { before, after } = first;
  // Show the manifest: the member's answer adds defaults, and an address that it will not allocate again.
  if (!before) return { action: 'create', diff: diffResources(undefined, work.manifest) };
  if (!after || writes.some((write) => !write.after)) return { action: 'replace' };
  const diff = diffResources(content(before), content(after));
  if (ownerOf(before, refOf(work.manifest)) === hubName) return { action: 'change', diff };
  const release = releaseOf(before);
  const note = release && `It is taken out of the Helm release ${release.namespace}/${release.name}`;
  return { action: 'adopt', diff, note };
}

function whyUntouched({ options: { strategy } }: ReleasedWork, { message, observed }: Outcome): string | undefined {
  if (strategy === 'ReadOnly' || strategy === 'CreateOnly') return `Its strategy is ${strategy}`;
  if (observed?.drift) return message || 'It has drifted, and drift is only reported';
  return observed?.uid === undefined ? observed?.health.reason : undefined;
}

/** A live object without its status, the hub's marks, and the metadata that every write changes. */
function content(live: JsonObject): Resource {
  const text = (...path: string[]) => stringAt(live, ...path) ?? '';
  const metadata = { ...mapAt(live, 'metadata'), name: text('metadata', 'name') };
  return withoutOrigin({ ...live, apiVersion: text('apiVersion'), kind: text('kind'), metadata }, false);
}
