const keptForMs = 8000;
const mostObjects = 3;

/**
 * The evaluations that lately ran out of time. One object's overrun says nothing of the next object. After several, the
 * expression is at fault, and trying it on every object would hold up all other expressions for a second each.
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
