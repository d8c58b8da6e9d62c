/** What a phase, a reason or a condition's type says, going by the English words in it. */
export type Meaning = 'failure' | 'progress' | 'absence' | 'rest' | 'success';

const setOf = (words: string) => new Set(words.trim().split(/\s+/));

/** Words that mean an error wherever they appear. */
const errors = setOf(`
  fail failed failing fails failure failures err error errors errored erroneous exception invalid fatal panic
  abort aborted crash crashed crashing crashloop backoff timeout timedout exceeded broken unrecoverable
  rejected denied refused forbidden unauthorized misconfigured misconfiguration faulted faulty corrupt corrupted`);

/** Words that are bad as a state. In a condition's reason they may only explain why a feature is off. */
const badStates = setOf(`
  degraded unhealthy critical red lost unreachable dead conflict conflicts conflicted conflicting
  stalled stuck blocked orphan orphaned expired revoked unsupported insufficient unschedulable unable cannot terminal
  canceled cancelled mismatch violation violations bad warn warning warnings inconclusive incompatible
  inadmissible unsuccessful unresolved unresolvable unsatisfiable impaired inaccessible unstable evicted killed
  pressure problem problems alarm rollback rolledback outofsync`);

/** Words for something missing, which is a failure only if it is expected. */
const absences = setOf(`
  unavailable unready unsynced unbound noncompliant notready incomplete outdated missing offline down
  disconnected`);

const progress = setOf(`
  pending progressing progress inprogress new queued waiting wait awaiting unknown yellow init initial requested
  submitted scheduling creating provisioning initializing initialising initiating starting bootstrapping preparing
  installing deploying configuring applying building pulling importing cloning uploading downloading loading launching
  updating upgrading modifying changing rolling reconciling syncing synchronizing processing issuing validating
  verifying connecting binding attaching allocating activating joining scaling resizing expanding migrating
  rebalancing restarting rebooting restoring recovering retrying promoting finalizing finalising replacing setting
  pausing suspending resuming stopping draining deleting terminating removing uninstalling destroying unpacking
  partial partially`);

const rests = setOf('paused suspended stopped halted hibernated hibernating hibernation');

const successes = setOf(`
  ready readiness healthy health available running active succeeded success successful successfully complete completed
  finished done ok green online up bound valid validated verified accepted admitted approved programmed established
  synced sync synchronized reconciled deployed installed applied configured provisioned initialized created generated
  resolved registered connected reachable promoted released published issued stable operational compliant uptodate
  launched updated satisfied met passed found matching exists`);

const negations = setOf('not no non never without');

/** `NotReady`, `NOT_READY` and `not ready` all give `not` and `ready`. */
export function wordsOf(text: string): string[] {
  return text
    .slice(0, 300)
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z])/g, '$1$2 ')
    .toLowerCase()
    .replace(/\b(timed|back|rolled|up[ _-]to)[ _-](out|off|back|date)\b/g, (phrase) => phrase.replace(/[ _-]/g, ''))
    .replace(/\bout[ _-]of[ _-](sync|date)\b/g, 'outofsync')
    .replace(/\bscal(ing|ed?)[ _-](up|down)\b/g, 'scal$1')
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}

/** The words that are not negated by one of the two words before them. */
function affirmed(words: readonly string[]): string[] {
  return words.filter((_, at) => !words.slice(Math.max(0, at - 2), at).some((word) => negations.has(word)));
}

/** True of `ReconcileError`, and false of `NoErrors`. */
export function namesError(text: string): boolean {
  return affirmed(wordsOf(text)).some((word) => errors.has(word));
}

/** The worst meaning of the text's words. Undefined if no word is known. */
export function meaningOf(text: string): Meaning | undefined {
  const words = wordsOf(text);
  const said = affirmed(words);
  const denied = words.filter((word) => !said.includes(word));
  if (said.some((word) => errors.has(word) || badStates.has(word))) return 'failure';
  if (said.some((word) => rests.has(word))) return 'rest';
  if (said.some((word) => progress.has(word))) return 'progress';
  if (said.some((word) => absences.has(word)) || denied.some((word) => successes.has(word))) return 'absence';
  return said.some((word) => successes.has(word)) || denied.some((word) => errors.has(word)) ? 'success' : undefined;
}

/**
 * What a condition of this type says when it is True. The last word decides where it can, so `ConflictsResolved` and
 * `ScalingActive` are good, and `ReplicaFailure` and `PodsNotReady` are not.
 */
export function meaningOfType(type: string): Meaning | undefined {
  const words = wordsOf(type);
  const last = words.at(-1) ?? '';
  const isPlainSuccess = successes.has(last) && last !== 'found' && last !== 'exists';
  return isPlainSuccess && affirmed(words).includes(last) && !namesError(type) ? 'success' : meaningOf(type);
}
