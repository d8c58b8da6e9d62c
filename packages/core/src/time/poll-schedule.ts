/** Up to this many clusters, routine looks come at their usual periods. */
const clustersAtFullPace = 200;

/** Stretches the periods of routine looks as one process gets more clusters, so that a fleet at rest costs little. */
export class PollSchedule {
  clusters = 0;

  periodFor(usualMs: number): number {
    return usualMs * Math.max(Math.ceil(this.clusters / clustersAtFullPace), 1);
  }

  /** The time until the next look. It is the same moment for every cluster, so that their commands share a write. */
  untilNext(usualMs: number, longestMs = Infinity): number {
    const period = Math.min(this.periodFor(usualMs), longestMs);
    return period - (performance.now() % period);
  }
}
