/** An operand, a keyword or a sign of a Go template. A group in parentheses is one token, whose text is `()` and its fields. */
export interface Token {
  text: string;
  start: number;
  end: number;
}

const letters = String.raw`\w\u0080-\uffff`;
const tokenPattern = [
  String.raw`[ \t\r\n]-\}\}|\}\}`,
  // A closing quote is optional, so that a text is never searched for one twice.
  String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'(?:[^'\\\n]|\\.)*'?`,
  '`[^`]*`?',
  String.raw`[-+]?\.?\d[\w.+-]*`,
  String.raw`[$.][.${letters}]*|[${letters}]+`,
  String.raw`:=|[^ \t\r\n]`,
].join('|');

/**
 * Every pipeline of a Go template: that of each action, and each one in parentheses. Inner ones come first.
 * For a text that Go cannot parse, the result is of no use, and does no harm.
 */
export function* pipelinesOf(template: string): Generator<Token[]> {
  const opening = /\{\{(?:-[ \t\r\n])?(\/\*.*?(?:\*\/|$))?/gs;
  for (let found = opening.exec(template); found; found = opening.exec(template)) {
    const isComment = found[1] !== undefined;
    if (!isComment) opening.lastIndex = yield* pipelinesOfAction(template, opening.lastIndex);
  }
}

/** Returns the offset after the action. */
function* pipelinesOfAction(template: string, offset: number): Generator<Token[], number> {
  const pattern = new RegExp(tokenPattern, 'g');
  pattern.lastIndex = offset;
  const enclosing: { tokens: Token[]; start: number }[] = [];
  let tokens: Token[] = [];
  for (let found = pattern.exec(template); found; found = pattern.exec(template)) {
    const [text, start, end] = [found[0], found.index, pattern.lastIndex];
    const last = tokens.at(-1);
    const outer = text === ')' && enclosing.pop();
    if (text.endsWith('}}')) {
      yield withoutHead(tokens);
      return end;
    } else if (text === '(') {
      enclosing.push({ tokens, start });
      tokens = [];
    } else if (outer) {
      yield tokens;
      tokens = outer.tokens;
      tokens.push({ text: '()', start: outer.start, end });
    } else if (last?.text === '()' && last.end === start && text.startsWith('.')) {
      Object.assign(last, { text: `()${text}`, end });
    } else {
      tokens.push({ text, start, end });
    }
  }
  return template.length;
}

/** Leaves out what precedes an action's pipeline, such as `else if`, `template "name"` or `range $key, $value :=`. */
function withoutHead(tokens: Token[]): Token[] {
  const assignment = tokens.findIndex(({ text }) => text === ':=' || text === '=');
  if (assignment !== -1) return tokens.slice(assignment + 1);
  if (/^(define|template|block)$/.test(tokens[0]?.text ?? '')) return tokens.slice(2);
  const first = tokens.findIndex(({ text }) => !/^(else|if|with|range)$/.test(text));
  return tokens.slice(Math.max(first, 0));
}
