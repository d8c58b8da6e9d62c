const keptForMs = 8000;
const mostObjects = 3;

/**
 * The evaluations that timed out recently. A timeout blocks the expression for that object only. After timeouts on
 * several objects it is blocked for all, since each further try would stall every other expression for a second.
 */
export class RecentTimeouts {
  #recent: { expression: string; objectId: string; at: number }[] = [];

  record(expression: string, objectId: string, now: number): void {
    this.#recent.push({ expression, objectId, at: now });
  }

  isBlocked(expression: string, objectId: string, now: number): boolean {
    this.#recent = this.#recent.filter(({ at }) => now - at < keptForMs);
    const ofExpression = this.#recent.filter((timeout) => timeout.expression === expression);
    return ofExpression.length >= mostObjects || ofExpression.some((timeout) => timeout.objectId === objectId);
  }
}
