import { lastAppliedAnnotation, stringifyJson } from '@flotilla/core';
import { expect } from 'vitest';
import { Random } from '../../chaos/random.ts';
import { applyPolicyFor, edited, pathTo, withMetadata, writingStrategies } from '../harness/index.ts';
import { allocated, factsOf, pathOfFact, variablesOf } from './facts.ts';

const without = (facts, ...others) => facts.filter((fact) => !others.some((other) => other.includes(fact)));

/** These additions of another manager's stand beside every manifest. */
const isHarmless = (fact) => /\[(proxy|THEIRS|theirs)\]|settings\.theirs|runAsGroup/.test(fact);

/**
 * kubectl leaves these hand edits: a repeat that could outweigh our item, an entry in a map that is one value, and the
 * settings of an update strategy that is no longer in use.
 */
const isRepairedOnPurpose = (fact) => /\+\]|\.(nodeSelector|selector)=|updateStrategy\.rollingUpdate/.test(fact);

/** One object's history on two clusters: Flotilla writes it on the member, and kubectl on the control. */
export class Sequence {
  /** The facts that hand edits and other managers have brought, on fields that no manifest has set since. */
  #theirs = [];
  /** All that its manifests have ever set. */
  #stated = [];
  #history = [];
  #rounds = 0;

  constructor(name, ns, subject, { member, control }) {
    const random = new Random(name);
    Object.assign(this, { name, subject, member, control, random, manifest: subject.first(ns, name) });
    this.isAdopted = random.chance(0.3);
    this.rules = {
      strategy: random.chance(0.6) ? 'ServerSideApply' : random.pick(writingStrategies),
      // Under Report a hand edit is still there when the next manifest comes.
      drift: random.pick(['Repair', 'Report']),
    };
    this.#edit(6);
  }

  /** A rule that has no bearing on writes makes the agent compare the object again. */
  policy(look) {
    return applyPolicyFor(this.name, [this.manifest], {
      ...this.rules,
      ignoreDifferences: [{ jsonPointers: [`/look-${look}`] }],
    });
  }

  /** Lets another writer at both copies, or changes the manifest, or both. */
  async advance() {
    const isFirst = this.#rounds++ === 0;
    const meddles = !isFirst && this.random.chance(0.5);
    if (meddles) await this.#meddle();
    if (this.random.chance(0.1))
      this.#history.push(`now ${(this.rules.strategy = this.random.pick(writingStrategies))}`);
    if (meddles && this.rules.drift === 'Repair') return;
    this.#edit(this.random.pick([1, 2, 4]));
  }

  #edit(count) {
    this.manifest = edited(this.manifest, (manifest) => {
      for (let edits = 0; edits < count; edits++) this.random.pick(this.subject.edits)(manifest, this.random);
      if (this.rules.drift === 'Report')
        manifest.metadata.labels = { ...manifest.metadata.labels, round: `${this.#rounds}` };
    });
    this.#history.push(`manifest ${stringifyJson(this.manifest)}`);
  }

  async #meddle() {
    const { random, subject, manifest, control, member } = this;
    const seed = `${this.name} ${this.#rounds}`;
    const edits = [random.pick(subject.edits), random.pick(subject.edits)];
    const addition = random.chance(0.4) && random.pick(subject.additions);
    const meddle = async (cluster) => {
      if (addition) {
        const { apiVersion, kind, metadata } = manifest;
        const path = `${pathTo(manifest)}?force=true&fieldManager=other-${subject.additions.indexOf(addition)}`;
        const body = { apiVersion, kind, metadata: { name: metadata.name }, spec: addition };
        return cluster.call('PATCH', path, body, { 'content-type': 'application/apply-patch+yaml' });
      }
      const [live, choices] = [await cluster.get(manifest), new Random(seed)];
      for (const edit of edits) edit(live, choices);
      return cluster.call('PUT', `${pathTo(manifest)}?fieldManager=kubectl-edit`, live);
    };
    const before = factsOf(await control.get(manifest));
    const { status, body } = await meddle(member);
    if (status >= 300) return;
    // The control gets the very result, since the two may have ordered others' items differently.
    await this.#copyToControl(body);
    const after = factsOf(body);
    this.#theirs = [...this.#theirs.filter((fact) => after.includes(fact)), ...without(after, before)];
    this.#history.push(`${addition ? 'another manager' : 'a hand edit'} adds ${without(after, before).join(' ')}`);
    this.#history.push(`  and removes ${without(before, after).join(' ')}`);
  }

  /** Makes the control's copy like this one, as if kubectl had applied the present manifest last. */
  async #copyToControl({ metadata: { labels, annotations }, spec }) {
    const copy = withMetadata(
      {
        ...this.manifest,
        spec: JSON.parse(JSON.stringify(spec, (key, value) => (allocated.includes(key) ? undefined : value))),
      },
      { labels, annotations: { ...annotations, [lastAppliedAnnotation]: stringifyJson(this.manifest) } },
    );
    await this.control.delete(copy);
    await this.control.create(copy);
  }

  /**
   * Flotilla's copy has all that the manifest sets and nothing that it dropped, even where kubectl fails. Where kubectl succeeds, it has nothing
   * that kubectl removed and lacks nothing that kubectl kept, except that it may keep more of what others added.
   * @returns Whether kubectl succeeded.
   */
  async check(isTakenByKubectl) {
    const { manifest, control, member } = this;
    const path = `${pathTo(manifest, { collection: true })}?dryRun=All`;
    const fresh = factsOf(await control.must('POST', path, withMetadata(manifest, { name: 'fresh' })));
    const stated = factsOf(manifest);
    // The server stores no empty string or zero.
    const wanted = stated.filter((fact) => fresh.includes(fact));
    const unset = without(stated, fresh).map(pathOfFact);
    this.#stated.push(...stated);
    const statedPaths = stated.map(pathOfFact);
    this.#theirs = this.#theirs.filter((fact) => !statedPaths.includes(pathOfFact(fact)));

    const variables = variablesOf(manifest);
    const shortfallOf = (object) => {
      const facts = factsOf(object);
      const order = variablesOf(object).filter((name) => variables.includes(name));
      return [
        ...without(wanted, facts).map((fact) => `lacks ${fact}`),
        ...without(facts, fresh).flatMap((fact) => (unset.includes(pathOfFact(fact)) ? `has ${fact}` : [])),
        ...(order.join() === variables.join() ? [] : [`has the variables ${order.join()}`]),
      ];
    };
    const controlled = await control.get(manifest);
    const succeeded = isTakenByKubectl && shortfallOf(controlled).length === 0;
    const byKubectl = succeeded ? factsOf(controlled) : [];
    const keptForOthers = this.#theirs.filter(
      (fact) => (byKubectl.includes(fact) && !isRepairedOnPurpose(fact)) || isHarmless(fact),
    );

    let live;
    const faults = async () => {
      live = await member.get(manifest);
      const facts = factsOf(live);
      const stale = without(facts, byKubectl, fresh, this.#theirs).filter(
        (fact) => succeeded || this.#stated.includes(fact),
      );
      return [
        ...shortfallOf(live),
        ...stale.map((fact) => `still has ${fact}`),
        ...without(keptForOthers, facts).map((fact) => `has lost another's ${fact}`),
      ];
    };
    await expect.poll(faults, { message: this.story() }).toEqual([]);
    this.#theirs = this.#theirs.filter((fact) => factsOf(live).includes(fact));
    if (!succeeded || factsOf(live).sort().join() !== byKubectl.sort().join()) await this.#copyToControl(live);
    return succeeded;
  }

  story() {
    const start = `${this.name}, ${this.isAdopted ? 'adopted' : 'created'} under ${JSON.stringify(this.rules)}`;
    return [start, ...this.#history.slice(-5), ''].join('\n');
  }
}
