export interface Block {
  language: string;
  text: string;
  line: number;
}

const fence = /^( *)```(\w*).*\n([^]*?)^ *```$/gm;

export function blocksIn(markdown: string): Block[] {
  return [...markdown.matchAll(fence)].map(({ 1: indent = '', 2: language = '', 3: text = '', index }) => ({
    language,
    text: text.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
    line: markdown.slice(0, index).split('\n').length,
  }));
}

export function proseOf(markdown: string): string {
  return markdown.replaceAll(fence, '');
}

export function linksIn(markdown: string): string[] {
  const prose = proseOf(markdown).replaceAll(/`[^`]*`/g, '');
  return [...prose.matchAll(/\]\(([^)\s]+)[^)]*\)|\b(?:src|srcset|href)="([^"]+)"/g)].flatMap(
    ([, link, html]) => link ?? html ?? [],
  );
}

/** As GitHub makes them of the headings. */
export function anchorsIn(markdown: string): string[] {
  const slugs = [...proseOf(markdown).matchAll(/^#+ (.*)/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replaceAll(/\]\(.*?\)|[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [headings, headings.map(() => '---'), ...rows].map(line).join('\n');
}

const shellToken = /#.*|\d?[<>]+&?|[|&;()\n]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s|&;()<>])+/g;

/** The arguments of each `flotilla` command in a shell script. Nothing is expanded, and redirections are left out. */
export function flotillaCommandsIn(script: string): string[][] {
  const commands: string[][] = [[]];
  let isRedirection = false;
  for (const token of script.replaceAll('\\\n', ' ').match(shellToken) ?? []) {
    if (/^[|&;()\n]$/.test(token)) commands.push([]);
    else if (!isRedirection && !/^(#|\d?[<>])/.test(token))
      commands.at(-1)?.push(token.replaceAll(/(['"])(.*?)\1/g, '$2'));
    isRedirection = /^\d?[<>]/.test(token);
  }
  return commands.flatMap((words) => {
    const [program, ...args] = words.slice(words.findIndex((word) => !/^(\w+=|\$$|npx$)/.test(word)));
    return program === 'flotilla' ? [args] : [];
  });
}
