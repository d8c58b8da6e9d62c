import { FAILSAFE_SCHEMA, load, YAMLException } from 'js-yaml';
import { z } from 'zod';
import { SourceError } from '../../source-error.ts';
import { tooManyBytes } from '../cache/size.ts';

/** One version of a chart in an index. */
export interface Release {
  version: string;
  /** May be relative to the repository. */
  url: string;
  /** `sha256:` and the digest of the archive. An index need not have it. */
  digest?: string;
}

/** Parsing blocks the hub, for about a second for this much. */
const mostYamlCharacters = 16 * 2 ** 20;

const Index = z.object({ entries: z.record(z.string(), z.unknown()).nullable() });

const Entry = z.object({
  version: z.string(),
  urls: z.preprocess((urls) => (Array.isArray(urls) ? urls[0] : undefined), z.string()),
  digest: z.string().nullish(),
});

/** A repository's index.yaml. A public one can have tens of megabytes, so only the charts that are asked for are parsed. */
export class ChartIndex {
  readonly #releases = new Map<string, Release[]>();
  #whole: Record<string, unknown> | undefined;

  constructor(
    readonly text: string,
    /** Names the index in errors. */
    private readonly what: string,
  ) {}

  /** As in Helm, an entry that is not valid is passed over. */
  releasesOf(chart: string): Release[] {
    const known = this.#releases.get(chart);
    if (known) return known;
    const entries = this.#entriesWith(chart);
    const listed = Object.hasOwn(entries, chart) ? entries[chart] : undefined;
    const releases = (Array.isArray(listed) ? listed : []).flatMap((item: unknown) => {
      const entry = Entry.safeParse(item).data;
      const digest = entry?.digest ? `sha256:${entry.digest.replace(/^sha256:/, '').toLowerCase()}` : undefined;
      return entry ? [{ version: entry.version, url: entry.urls, digest }] : [];
    });
    this.#releases.set(chart, releases);
    return releases;
  }

  #entriesWith(chart: string): Record<string, unknown> {
    const section = sectionOf(this.text, chart);
    try {
      if (section !== undefined) return this.#parse(`entries:\n${section}`);
    } catch {
      // It may refer to an anchor in another chart's section.
    }
    return (this.#whole ??= this.#parse(this.text));
  }

  #parse(text: string): Record<string, unknown> {
    const index = Index.safeParse(this.#parseDocument(text)).data;
    if (!index) throw new SourceError('InvalidContent', `${this.what} is not the index of a Helm repository.`);
    return index.entries ?? {};
  }

  #parseDocument(text: string): unknown {
    try {
      if (/^\s*\{\s*"/.test(text)) return JSON.parse(text);
      if (text.length > mostYamlCharacters) throw tooManyBytes(`The part of ${this.what} to read`, mostYamlCharacters);
      // This schema reads every value as text, so version 1.10 is not 1.1.
      return load(text, { schema: FAILSAFE_SCHEMA, json: true });
    } catch (error) {
      if (error instanceof SourceError) throw error;
      // The parser's own message quotes the text, which could be any page that the hub can reach.
      const line = error instanceof YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : '';
      throw new SourceError(
        'InvalidContent',
        `${this.what} is not the index of a Helm repository: it is not valid YAML${line}.`,
      );
    }
  }
}

/** One chart's lines, if the index is laid out as Helm writes it. That is empty if the index lacks the chart. */
function sectionOf(text: string, chart: string): string | undefined {
  const entries = /^entries:\r?\n(?=  \w.*:\r?\n  - )/m.exec(text);
  if (!entries) return undefined;
  const body = upTo(/\n[^\s#]/, text.slice(entries.index + entries[0].length));
  const keys = [...body.matchAll(/^  (?![\s#]|- )["']?(.*?)["']?:/gm)];
  const position = keys.findIndex(([, name]) => name === chart);
  return position === -1 ? '' : body.slice(keys[position]?.index, keys[position + 1]?.index);
}

function upTo(pattern: RegExp, text: string): string {
  const end = text.search(pattern);
  return end === -1 ? text : text.slice(0, end + 1);
}
