/** Up to this many clusters, polls run at their base periods. */
const clustersAtBasePeriod = 200;

/** Lengthens polling periods as one process gets more clusters, so that a fleet at rest costs little. */
export class PollSchedule {
  clusters = 0;

  periodFor(baseMs: number): number {
    return baseMs * Math.max(Math.ceil(this.clusters / clustersAtBasePeriod), 1);
  }

  /** The time until the next poll. All clusters poll at the same moment, so that their Redis commands share one socket write. */
  untilNext(baseMs: number, longestMs = Infinity): number {
    const period = Math.min(this.periodFor(baseMs), longestMs);
    return period - (performance.now() % period);
  }
}
