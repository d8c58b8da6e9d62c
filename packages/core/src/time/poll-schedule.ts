/** Up to this many clusters, routine looks come at their usual periods. */
const clustersAtBasePeriod = 200;

/** Stretches the periods of routine looks as one process gets more clusters, so that a fleet at rest costs little. */
export class PollSchedule {
  clusters = 0;

  periodFor(baseMs: number): number {
    return baseMs * Math.max(Math.ceil(this.clusters / clustersAtBasePeriod), 1);
  }

  /** The time until the next look. It is the same moment for every cluster, so that their commands share a write. */
  untilNext(baseMs: number, longestMs = Infinity): number {
    const period = Math.min(this.periodFor(baseMs), longestMs);
    return period - (performance.now() % period);
  }
}
