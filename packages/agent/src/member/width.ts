import { defaultWorkers, type ScaleSettings } from '@flotilla/core';

/** A member within this round trip gets the default number of workers. Each further millisecond adds one. */
const nearMs = 40;
const mostWorkers = 128;
/** More workers are of no use once this many writes wait inside the member. */
const mostInMember = 32;

const pauseMs = { usual: 1000, longest: 60_000 };
/** After this long without a 429, the width is as if there had been none. */
const recoveryMs = 30_000;

/** Decides how many applies run at once on one member, and when it is to be left alone after a 429. */
export class Width {
  /** No request but an urgent one is to be sent before this time. */
  pausedUntil = -Infinity;
  #workers = defaultWorkers;
  /** A round is as many writes as there are workers. */
  #round = { writes: 0, fastestMs: Infinity };
  #lastRoundFastestMs = 0;
  #backoff: { ceiling: number; loweredAt: number } | undefined;

  /** The number of workers from now on. A number that the user has set is lowered only by a 429. */
  decide({ workers, qps }: ScaleSettings, roundTripMs: number, now: number): number {
    if (now >= this.pausedUntil + recoveryMs) this.#backoff = undefined;
    const wanted = workers ?? Math.min(defaultWorkers + this.#inTransit(roundTripMs, qps), mostWorkers);
    return (this.#workers = Math.floor(Math.min(wanted, this.#backoff?.ceiling ?? Infinity)));
  }

  /** After a 429, each round of accepted writes gives one worker back. */
  written(elapsedMs: number): void {
    if (this.#backoff) this.#backoff.ceiling += 1 / Math.floor(this.#backoff.ceiling);
    this.#addToRound(elapsedMs);
  }

  /** A write that ends in a server error or without an answer can show that the member is slow, but not that it is fast. */
  failed(elapsedMs: number): void {
    this.#addToRound(Math.max(elapsedMs, this.#lastRoundFastestMs));
  }

  /** Pauses, and halves the width. Requests that were in flight together halve it once. */
  throttled(sentAt: number, now: number, retryAfterMs = pauseMs.usual): void {
    this.pausedUntil = Math.max(this.pausedUntil, now + Math.min(retryAfterMs, pauseMs.longest));
    if (this.#backoff && sentAt <= this.#backoff.loweredAt) return;
    this.#backoff = { ceiling: Math.max(Math.floor(this.#workers / 2), 1), loweredAt: now };
  }

  #addToRound(elapsedMs: number): void {
    this.#round.fastestMs = Math.min(this.#round.fastestMs, elapsedMs);
    if (++this.#round.writes < this.#workers) return;
    this.#lastRoundFastestMs = this.#round.fastestMs;
    this.#round = { writes: 0, fastestMs: Infinity };
  }

  /**
   * The workers that make up for the time that writes spend on the network. Writes are on the network and in the
   * member in proportion to their time in each, so a member that is slow to write gets few.
   */
  #inTransit(roundTripMs: number, qps: number): number {
    if (roundTripMs <= nearMs) return 0;
    const inMemberMs = Math.max(this.#lastRoundFastestMs - roundTripMs, 0);
    return Math.min(
      roundTripMs - nearMs,
      (mostInMember * roundTripMs) / inMemberMs,
      qps > 0 ? (qps * roundTripMs) / 1000 : Infinity,
    );
  }
}
