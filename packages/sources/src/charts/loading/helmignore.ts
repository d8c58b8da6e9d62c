import { posix } from 'node:path';
import { SourceError } from '../../source-error.ts';

/** Takes a path from the chart's root. */
export type IsIgnored = (path: string, isFolder: boolean) => boolean;

const alwaysIgnored = 'templates/.?*';

/** Reads a `.helmignore` as Helm does, which is not as Git would: `!x` ignores everything but `x`. */
export function parseHelmignore(text: string, file: string): IsIgnored {
  const rules = [...text.split('\n'), alwaysIgnored].flatMap((line, index) => {
    const rule = line.trim();
    if (rule === '' || rule.startsWith('#')) return [];
    const refuse = (detail: string) => new SourceError('InvalidContent', detail, { file, line: index + 1 });
    if (rule.includes('**')) throw refuse('Helm does not take ** in a pattern.');
    try {
      return parseRule(rule);
    } catch {
      throw refuse('This is not a valid pattern.');
    }
  });
  return (path, isFolder) => rules.some((ignores) => ignores(path, isFolder));
}

function parseRule(rule: string): IsIgnored {
  const glob = rule.replace(/^!/, '').replace(/\/$/, '');
  const matches = globMatcher(glob.replace(/^\//, ''));
  return (path, isFolder) => {
    const isMatch = (isFolder || !rule.endsWith('/')) && matches(glob.includes('/') ? path : posix.basename(path));
    return isMatch !== rule.startsWith('!');
  };
}

/** As Go's `filepath.Match`. It keeps a set of positions, since a regular expression with many stars can take hours. */
function globMatcher(glob: string): (path: string) => boolean {
  const steps = (glob.match(/\[(?:\\.|[^\]])*\]?|\\?./g) ?? []).map((step) => {
    if (step === '*') return step;
    if (step === '?') return /[^/]/;
    return step.startsWith('[') ? new RegExp(step) : { test: (character: string) => character === step.at(-1) };
  });
  return (path) => {
    let reached = [true, ...Array<boolean>(path.length).fill(false)];
    for (const step of steps) {
      const next = [step === '*' && reached[0] === true];
      for (let at = 0; at < path.length; at++) {
        const character = path.charAt(at);
        const isReached =
          step === '*' ? reached[at + 1] || (next[at] && character !== '/') : reached[at] && step.test(character);
        next.push(isReached === true);
      }
      reached = next;
    }
    return reached.at(-1) === true;
  };
}
