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

export type Expressions = Omit<HealthRuleSpec, 'group' | 'kind'>;

/** Judges one object as it is, with no memory of how it was. */
class Judge {
  constructor(
    private readonly kind: GroupKind,
    private readonly live: JsonObject,
    private readonly cel: Cel,
  ) {}

  async by({ policy, ofHub, shipped }: Rules): Promise<Verdict> {
    const { kind, live } = this;
    const byDefault: Verdict = {
      health: assessHealth(kind, live),
      source: hasBuiltInRule(kind) ? 'BuiltIn' : 'Conventions',
    };
    const own = ruleForKind(ofHub, kind);
    const ours = requestToRest(live) ? undefined : ruleForKind(shipped, kind);
    const stale = staleness(kind, live);
    if (stale) return own?.healthyWhen || policy.healthyWhen ? { ...byDefault, health: stale } : byDefault;

    const ofKind = (own && (await this.#byHealthRule(own, byDefault))) ?? (await this.#byShippedRule(ours, byDefault));
    const ofPolicy = await this.#evaluate(policy, byDefault.health);
    const staysDegraded = ofPolicy?.status === 'Progressing' && ofKind.health.status === 'Degraded';
    return ofPolicy && !staysDegraded ? { health: ofPolicy, source: 'ApplyPolicy' } : ofKind;
  }

  async #byHealthRule(rule: NamedHealthRule, byDefault: Verdict): Promise<Verdict | undefined> {
    const health = await this.#evaluate(rule, byDefault.health);
    if (!health) return undefined;
    return {
      health: { ...health, reason: (await this.#message(rule)) ?? health.reason },
      source: `HealthRule/${rule.name}`,
    };
  }

  /** The rule decides whether it is healthy. The conventions, where they agree, tell why, and whether it is Degraded. */
  async #byShippedRule(rule: HealthRuleSpec | undefined, byDefault: Verdict): Promise<Verdict> {
    const health = rule && (await this.#evaluate(rule));
    if (!health) return byDefault;
    const isHealthy = health.status === 'Healthy';
    if (isHealthy !== (byDefault.health.status === 'Healthy')) {
      const reason =
        (await this.#message(rule)) ?? `Its operator ${isHealthy ? 'reports' : 'does not report'} it ready`;
      return { health: { ...health, reason }, source: 'Shipped' };
    }
    return { health: health.final ? failed(byDefault.health.reason) : byDefault.health, source: 'Shipped' };
  }

  /**
   * Nothing if the expressions leave it open: there is no `healthyWhen`, and `failedWhen` does not hold.
   * @param usual If this rests, so does a Healthy verdict, since no expression makes old pods new.
   */
  async #evaluate({ healthyWhen, failedWhen }: Expressions, byDefault?: Health): Promise<Health | undefined> {
    if (failedWhen && (await this.cel.verdict(failedWhen, this.live)) === true) return failed(`${failedWhen} holds`);
    if (!healthyWhen) return undefined;
    const verdict = await this.cel.verdict(healthyWhen, this.live);
    if (verdict === true) return byDefault?.resting ? byDefault : healthy(`${healthyWhen} holds`);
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
