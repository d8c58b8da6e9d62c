import { argumentCall, noteCall, type Argument } from './calls.ts';
import { pipelinesOf, type Token } from './syntax.ts';
import type { Note } from './trace.ts';

/** The functions of Helm that give another result each time. Those that hash or encrypt do so with a random salt. */
const generator =
  /^(rand(Alpha|AlphaNum|Ascii|Numeric|Bytes|Int)|shuffle|uuidv4|gen(PrivateKey|(CA|SelfSignedCert|SignedCert)(WithKey)?)|bcrypt|htpasswd|encryptAES|now|ago)$/;

const serializer = /^(print[a-z]*|s?quote|(to|mustTo)[A-Z]\w*)$/;

/** What each operand reveals. Fields go by their name alone, since a chart may keep `.Capabilities` in any variable. */
const notesOfOperands: [RegExp, Note][] = [
  [generator, 'generated'],
  [/\.KubeVersion(\.|$)/, 'version'],
  [/\.Revision$|^"Revision"$/, 'revision'],
  [/\.APIVersions(\.Has)?$/, 'allApis'],
  [/\.Files(\.|$)|^"Files"$/, 'allFiles'],
];

/** What an operand reveals if it is printed whole. Mostly it is only handed on. */
const notesOfPrinted: [RegExp, Note][] = [
  [/\.Capabilities$/, 'version'],
  [/\.Capabilities$/, 'allApis'],
  [/\.Release$/, 'revision'],
];

/** The functions whose first argument says more than a note would. */
const tracedArguments: [RegExp, Argument][] = [
  [/\.Has$/, 'api'],
  [/\.Files\.(Get|GetBytes|Glob|Lines)$/, 'files'],
  [/^tpl$/, 'template'],
];

const matching = <T>(rules: [RegExp, T][], { text }: Token) =>
  rules.filter(([pattern]) => pattern.test(text)).map(([, result]) => result);

type Insertion = [offset: number, text: string];

/**
 * Makes a template report what it does while it runs. Its output and its line numbers stay as they are.
 *
 *     {{ randAlpha 8 }}    becomes  {{ or NOTE (randAlpha 8) }}, where NOTE is empty
 *     {{ .Files.Get $f }}  becomes  {{ .Files.Get (include HELPER $f) }}, where HELPER prints its argument
 */
export function instrument(template: string): string {
  const insertions = [...pipelinesOf(template)].flatMap(insertionsInto).sort(([a], [b]) => a - b);
  let result = '';
  let copied = 0;
  for (const [offset, text] of insertions) {
    result += template.slice(copied, offset) + text;
    copied = offset;
  }
  return result + template.slice(copied);
}

function insertionsInto(pipeline: Token[]): Insertion[] {
  const [first, last] = [pipeline[0], pipeline.at(-1)];
  if (!first || !last) return [];
  const prints = pipeline.some(({ text }) => serializer.test(text));
  const insertions: Insertion[] = [];
  const notes = new Set<Note>();
  for (const [index, token] of pipeline.entries()) {
    const isCalled = index === 0 || pipeline[index - 1]?.text === '|';
    const [traced] = isCalled ? matching(tracedArguments, token) : [];
    const argument = pipeline[index + 1];
    if (traced && argument && argument.text !== '|') {
      insertions.push([argument.start, `(${argumentCall(traced)} `], [argument.end, ')']);
    } else {
      for (const note of matching(notesOfOperands, token)) notes.add(note);
      for (const note of prints ? matching(notesOfPrinted, token) : []) notes.add(note);
    }
  }
  if (notes.size === 0) return insertions;
  return [[first.start, ` or ${[...notes].map(noteCall).join(' ')} (`], ...insertions, [last.end, ')']];
}
