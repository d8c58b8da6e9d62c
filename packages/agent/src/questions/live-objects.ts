import {
  redactVersions,
  joinApiVersion,
  listAt,
  mapAt,
  numberAt,
  omit,
  pathOf,
  stringAt,
  stringifyJson,
} from '@flotilla/core';
import type { Json, JsonObject, KindInfo, LiveEntry, Resource } from '@flotilla/core';
import type { Answer, Question } from '@flotilla/store';
import { listPages, type Member } from '../member/member.ts';
import { nameOf, namespaceOf } from '../member/metadata.ts';

const mostMiB = 16;
const asTable = 'application/json;as=Table;v=v1;g=meta.k8s.io';

const namesOf = (object: Json) => ({ namespace: namespaceOf(object), name: nameOf(object) });

/** Redacts Secrets, so that their values never leave the member this way, whoever asks. */
function objectsIn(page: JsonObject, { group, kind, versions }: KindInfo): LiveEntry[] {
  return listAt(page, 'items').map((item) => {
    const names = namesOf(item);
    const type = { apiVersion: joinApiVersion(group, versions[0] ?? ''), kind };
    const metadata = { ...omit(mapAt(item, 'metadata'), ['managedFields']), name: names.name };
    const object: Resource = { ...type, ...omit(mapAt(item), Object.keys(type)), metadata };
    return { ...names, object: Object.assign({}, object, redactVersions([object])[0]) };
  });
}

function rowsIn(page: JsonObject, isWide: boolean): LiveEntry[] {
  const columns = listAt(page, 'columnDefinitions').flatMap((column, index) =>
    isWide || !numberAt(column, 'priority') ? { heading: (stringAt(column, 'name') ?? '').toUpperCase(), index } : [],
  );
  const textOf = (cell: Json = null) => (typeof cell === 'string' ? cell : cell === null ? '' : stringifyJson(cell));
  return listAt(page, 'rows').map((row) => ({
    ...namesOf(mapAt(row, 'object')),
    cells: Object.fromEntries(columns.map(({ heading, index }) => [heading, textOf(listAt(row, 'cells')[index])])),
  }));
}

/** The namespaces to list, where `undefined` stands for all at once. */
function placesToLook(kind: KindInfo, wanted?: string[], allowed?: string[]): (string | undefined)[] {
  if (!kind.namespaced) return allowed ? [] : [undefined];
  return wanted?.filter((namespace) => allowed?.includes(namespace) ?? true) ?? allowed ?? [undefined];
}

/** Lists the member's current objects of one kind, whoever created them. */
export async function listLive(
  { connection, discovery, namespaces }: Member,
  question: Question<'list'>,
): Promise<Answer<'list'>> {
  const { labelSelector = '', fieldSelector = '', as, timeoutMs } = question;
  const served = (await discovery.known()).find(question) ? await discovery.known() : await discovery.fresh();
  const kind = served.find(question);
  if (!kind && served.unavailableGroups.includes(question.group))
    return { error: `Its API group ${question.group} is unavailable` };
  if (!kind) return { skipped: `It serves no ${question.kind}` };
  const places = placesToLook(kind, question.namespaces, namespaces);
  if (places.length === 0) return { skipped: `It was joined with --namespace ${namespaces?.join(', ')} only` };

  const query = { labelSelector, fieldSelector };
  const request = { query, accept: as === 'objects' ? undefined : asTable, timeoutMs };
  const entries: LiveEntry[] = [];
  let size = 0;
  for (const namespace of places) {
    for await (const page of listPages(connection, { ...request, path: pathOf(kind, { namespace }) })) {
      const found = as === 'objects' ? objectsIn(page, kind) : rowsIn(page, as === 'wide');
      size += stringifyJson(found).length;
      if (size > mostMiB * 2 ** 20) return { error: `It has over ${mostMiB} MiB of them; ask for fewer with -n or -l` };
      entries.push(...found);
    }
  }
  return { entries };
}
