import { assessHealth, failed, hasBuiltInRule, healthy, isKind, kinds, progressing } from '@flotilla/core';
import { requestToRest, ruleForKind, staleness } from '@flotilla/core';
import type { ApplyRules, GroupKind, Health, HealthRuleSpec, JsonObject, NamedHealthRule } from '@flotilla/core';
import type { HealthSource } from '@flotilla/store';

export interface Verdict {
  health: Health;
  source: HealthSource;
}

export interface Cel {
  /** Whether the expression holds or, if it reads what the object lacks, why that cannot be said. */
  verdict(expression: string, object: JsonObject): Promise<boolean | { undecided: string }>;
  text(expression: string, object: JsonObject): Promise<string | { undecided: string }>;
}

/** All that has a say in one object's health, besides the built-in rules and the conventions. */
export interface Rules {
  policy: Pick<ApplyRules, 'healthyWhen' | 'failedWhen'>;
  ofHub: readonly NamedHealthRule[];
  shipped: readonly HealthRuleSpec[];
}

type Expressions = Omit<HealthRuleSpec, 'group' | 'kind'>;

/** Judges one object as it is, with no memory of how it was. */
class Judge {
  constructor(
    private readonly kind: GroupKind,
    private readonly live: JsonObject,
    private readonly cel: Cel,
  ) {}

  async by({ policy, ofHub, shipped }: Rules): Promise<Verdict> {
    const { kind, live } = this;
    const usual: Verdict = {
      health: assessHealth(kind, live),
      source: hasBuiltInRule(kind) ? 'BuiltIn' : 'Conventions',
    };
    const own = ruleForKind(ofHub, kind);
    const ours = requestToRest(live) ? undefined : ruleForKind(shipped, kind);
    const stale = staleness(kind, live);
    if (stale) return own?.healthyWhen || policy.healthyWhen ? { ...usual, health: stale } : usual;

    const ofKind = (own && (await this.#byHealthRule(own, usual))) ?? (await this.#byShippedRule(ours, usual));
    const ofPolicy = await this.#evaluate(policy, usual.health);
    const keepsTrouble = ofPolicy?.status === 'Progressing' && ofKind.health.status === 'Degraded';
    return ofPolicy && !keepsTrouble ? { health: ofPolicy, source: 'ApplyPolicy' } : ofKind;
  }

  async #byHealthRule(rule: NamedHealthRule, usual: Verdict): Promise<Verdict | undefined> {
    const health = await this.#evaluate(rule, usual.health);
    if (!health) return undefined;
    return {
      health: { ...health, reason: (await this.#message(rule)) ?? health.reason },
      source: `HealthRule/${rule.name}`,
    };
  }

  /** The rule decides whether it is healthy. The conventions, where they agree, tell why, and whether it is Degraded. */
  async #byShippedRule(rule: HealthRuleSpec | undefined, usual: Verdict): Promise<Verdict> {
    const health = rule && (await this.#evaluate(rule));
    if (!health) return usual;
    const isHealthy = health.status === 'Healthy';
    if (isHealthy !== (usual.health.status === 'Healthy')) {
      const reason =
        (await this.#message(rule)) ?? `Its operator ${isHealthy ? 'reports' : 'does not report'} it ready`;
      return { health: { ...health, reason }, source: 'Shipped' };
    }
    return { health: health.final ? failed(usual.health.reason) : usual.health, source: 'Shipped' };
  }

  /**
   * Nothing if the expressions leave it open: there is no `healthyWhen`, and `failedWhen` does not hold.
   * @param usual If this rests, so does a Healthy verdict, since no expression makes old pods new.
   */
  async #evaluate({ healthyWhen, failedWhen }: Expressions, usual?: Health): Promise<Health | undefined> {
    if (failedWhen && (await this.cel.verdict(failedWhen, this.live)) === true) return failed(`${failedWhen} holds`);
    if (!healthyWhen) return undefined;
    const verdict = await this.cel.verdict(healthyWhen, this.live);
    if (verdict === true) return usual?.resting ? usual : healthy(`${healthyWhen} holds`);
    if (verdict === false) return progressing(`${healthyWhen} does not hold`);
    // CEL's words may quote a value that only the member has, which no scrubbing would know.
    const detail = isKind(this.kind, kinds.secret) ? '' : ` (${verdict.undecided})`;
    return progressing(`${healthyWhen} does not hold yet${detail}`);
  }

  async #message({ message }: Expressions): Promise<string | undefined> {
    const text = message && (await this.cel.text(message, this.live));
    return typeof text === 'string' && text !== '' ? text : undefined;
  }
}

/** An ApplyPolicy comes first, then a HealthRule, then a shipped or built-in rule, then the conventions. */
export function judge(kind: GroupKind, live: JsonObject, rules: Rules, cel: Cel): Promise<Verdict> {
  return new Judge(kind, live, cel).by(rules);
}
