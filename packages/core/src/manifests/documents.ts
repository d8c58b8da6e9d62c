/** A section of a file that is parsed on its own. */
export interface Document {
  text: string;
  firstLine: number;
}

/** Cuts a file at its `---` lines, and between JSON objects that follow one another. */
export function* splitDocuments(file: string): Generator<Document> {
  let firstLine = 1;
  for (const section of splitAtSeparators(file.replace(/\r\n?/g, '\n'))) {
    for (const text of splitJsonStream(section)) {
      if (text.trim() !== '') yield { text, firstLine };
      firstLine += countLineBreaks(text);
    }
    firstLine++;
  }
}

export function countLineBreaks(text: string): number {
  const lineBreak = /\r\n?|\n/g;
  let count = 0;
  while (lineBreak.test(text)) count++;
  return count;
}

/** Leaves out each separator's line, and the `%YAML` directive that may stand above it. */
function* splitAtSeparators(text: string): Generator<string> {
  let start = 0;
  for (const separator of text.matchAll(/(?<=^|\n)(%YAML 1\.[12] *\n)?\uFEFF?---[ \t]*(?:#[^\n]*)?(?:\n|$)/g)) {
    yield text.slice(start, separator.index);
    if (separator[1]) yield '';
    start = separator.index + separator[0].length;
  }
  yield text.slice(start);
}

/** Cuts only after valid JSON: YAML may start with a brace too, and has other rules for quotes. */
function* splitJsonStream(text: string): Generator<string> {
  let start = 0;
  if (/^\s*\{/.test(text)) {
    for (const next of laterObjectStarts(text)) {
      if (!isJson(text.slice(start, next))) break;
      yield text.slice(start, next);
      start = next;
    }
  }
  yield text.slice(start);
}

/** The offset of each outermost `{` but the first. */
function* laterObjectStarts(json: string): Generator<number> {
  const first = json.indexOf('{');
  let depth = 0;
  let inString = false;
  for (let offset = first; offset < json.length; offset++) {
    const character = json[offset];
    if (character === '\\') offset++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === '}') depth--;
    else if (character === '{' && depth++ === 0 && offset > first) yield offset;
  }
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
