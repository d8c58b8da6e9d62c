import { assessHealth, failed, hasBuiltInRule, healthy, isKind, kinds, progressing } from '@flotilla/core';
import { requestToRest, ruleForKind, staleness } from '@flotilla/core';
import type { ApplyRules, GroupKind, Health, HealthRuleSpec, JsonObject, NamedHealthRule } from '@flotilla/core';
import type { HealthSource } from '@flotilla/store';
import type { celText, celVerdict } from '../expressions/expressions.ts';

export interface Verdict {
  health: Health;
  source: HealthSource;
}

export interface Cel {
  verdict: typeof celVerdict;
  text: typeof celText;
}

/** The rules that can decide an object's health, besides the built-in rules and the status conventions. */
export interface Rules {
  policy: Pick<ApplyRules, 'healthyWhen' | 'failedWhen'>;
  ofHub: readonly NamedHealthRule[];
  shipped: readonly HealthRuleSpec[];
}

export type Expressions = Omit<HealthRuleSpec, 'group' | 'kind'>;

/** Judges one object by its current state alone. */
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
    const shippedRule = requestToRest(live) ? undefined : ruleForKind(shipped, kind);
    const stale = staleness(kind, live);
    if (stale) return own?.healthyWhen || policy.healthyWhen ? { ...byDefault, health: stale } : byDefault;

    const ofKind =
      (own && (await this.#byHealthRule(own, byDefault))) ?? (await this.#byShippedRule(shippedRule, byDefault));
    const ofPolicy = await this.#evaluate(policy, byDefault.health);
    const staysDegraded = ofPolicy?.status === 'Progressing' && ofKind.health.status === 'Degraded';
    return ofPolicy && !staysDegraded ? { health: ofPolicy, source: 'ApplyPolicy' } : ofKind;
  }

  async #byHealthRule(rule: NamedHealthRule, byDefault: Verdict): Promise<Verdict | undefined> {
    const health = await this.#evaluate(rule, byDefault.health);
    if (!health) return undefined;
    const reason = (await this.#message(rule)) ?? health.reason;
    return { health: { ...health, reason }, source: `HealthRule/${rule.name}` };
  }

  /** The rule decides healthy or not. If the conventions agree, they supply the reason and any Degraded status. */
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
   * Undefined if the expressions do not decide: there is no `healthyWhen`, and `failedWhen` is not true.
   * @param byDefault If this is `resting`, a Healthy verdict is too, since no expression makes old pods new.
   */
  async #evaluate({ healthyWhen, failedWhen }: Expressions, byDefault?: Health): Promise<Health | undefined> {
    if (failedWhen && (await this.cel.verdict(failedWhen, this.live)) === true) return failed(`${failedWhen} holds`);
    if (!healthyWhen) return undefined;
    const verdict = await this.cel.verdict(healthyWhen, this.live);
    if (verdict === true) return byDefault?.resting ? byDefault : healthy(`${healthyWhen} holds`);
    if (verdict === false) return progressing(`${healthyWhen} does not hold`);
    // CEL's error may quote a Secret value that only the member has, which scrubbing would not recognize.
    const detail = isKind(this.kind, kinds.secret) ? '' : ` (${verdict.undecided})`;
    return progressing(`${healthyWhen} does not hold yet${detail}`);
  }

  async #message({ message }: Expressions): Promise<string | undefined> {
    const text = message && (await this.cel.text(message, this.live));
    return typeof text === 'string' && text !== '' ? text : undefined;
  }
}

/** Precedence: an ApplyPolicy, then a HealthRule, then a shipped or built-in rule, then the status conventions. */
export function judge(kind: GroupKind, live: JsonObject, rules: Rules, cel: Cel): Promise<Verdict> {
  return new Judge(kind, live, cel).by(rules);
}
