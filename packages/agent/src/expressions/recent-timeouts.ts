const memoryMs = 8000;
const mostSubjects = 3;

/**
 * The evaluations that lately ran out of time. One object's overrun says nothing of the next object. After several, the
 * expression is at fault, and trying it on every object would hold up all other expressions for a second each.
 */
export class Overruns {
  #recent: { expression: string; subject: string; at: number }[] = [];

  note(expression: string, subject: string, now: number): void {
    this.#recent.push({ expression, subject, at: now });
  }

  bars(expression: string, subject: string, now: number): boolean {
    this.#recent = this.#recent.filter(({ at }) => now - at < memoryMs);
    const ofExpression = this.#recent.filter((overrun) => overrun.expression === expression);
    return ofExpression.length >= mostSubjects || ofExpression.some((overrun) => overrun.subject === subject);
  }
}
