/**
 * Tells a member's own replies from what a proxy, a sign-in page or a misrouted request sends in their place. Every
 * reply passes through here, so no caller has to doubt what it is given.
 */
import {
  builtInKinds,
  isJsonObject,
  joinApiVersion,
  listAt,
  mapAt,
  parseJson,
  stringAt,
  valueAt,
} from '@flotilla/core';
import type { Json, JsonObject } from '@flotilla/core';

/** As much of a request as says what its reply must be. */
interface RequestSummary {
  method: string;
  path: string;
  body?: JsonObject;
  accept?: string;
}

export interface Reply {
  status: number;
  text: string;
  /** It has the `Audit-Id` header, which an API server puts on every reply. Some proxies drop it. */
  hasAuditId: boolean;
}

/** What a REST path addresses. */
interface Address {
  group: string;
  apiVersion: string;
  /** Known for a built-in kind. */
  kind?: string;
  namespace?: string;
  name?: string;
  subresource?: string;
}

const restPath =
  /^\/(?:api|apis\/(?<group>[^/]+))\/(?<version>[^/]+)(?:\/namespaces\/(?<namespace>[^/]+))?\/(?<plural>[^/]+)(?:\/(?<name>[^/]+))?(?:\/(?<subresource>[^/]+))?$/;

const kindsByPlural = new Map(builtInKinds.map(({ group, plural, kind }) => [`${plural}.${group}`, kind]));

function addressOf(path: string): Address | undefined {
  const { group = '', version, namespace, plural, name, subresource } = restPath.exec(path)?.groups ?? {};
  if (!version) return undefined;
  return {
    group,
    apiVersion: joinApiVersion(group, version),
    kind: kindsByPlural.get(`${plural}.${group}`),
    namespace: namespace && decodeURIComponent(namespace),
    name: name && decodeURIComponent(name),
    subresource,
  };
}

/** Undefined unless the text is a JSON object. */
export function jsonIn(text: string): JsonObject | undefined {
  try {
    const value = parseJson(text);
    return isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Whether it is `wanted`, or any text if that is not known. */
const fits = (value: Json | undefined, wanted: string | undefined) =>
  typeof value === 'string' && value === (wanted ?? value);

function isAt(object: Json | undefined, { namespace, name }: Address): boolean {
  const isInNamespace = namespace === undefined || stringAt(object, 'metadata', 'namespace') === namespace;
  return isInNamespace && fits(valueAt(object, 'metadata', 'name'), name);
}

function isObjectAt(object: Json | undefined, address: Address): boolean {
  const [apiVersion, kind] = [valueAt(object, 'apiVersion'), valueAt(object, 'kind')];
  return apiVersion === address.apiVersion && fits(kind, address.kind) && isAt(object, address);
}

function isListAt(list: JsonObject, address: Address, accept = ''): boolean {
  const isOtherForm = list.apiVersion === 'meta.k8s.io/v1' && accept.includes(`as=${stringAt(list, 'kind')}`);
  const isOwnForm = list.apiVersion === address.apiVersion && fits(list.kind, address.kind && `${address.kind}List`);
  const items = list.kind === 'Table' ? list.rows : list.items;
  // Go writes some empty lists as null, and an aggregated API server may leave the field out.
  const mayOmitItems = address.kind === undefined && stringAt(list, 'kind')?.endsWith('List');
  const hasItems = Array.isArray(items) || items === null || (items === undefined && mayOmitItems);
  if (!(isOtherForm || isOwnForm) || !isJsonObject(list.metadata) || !hasItems) return false;
  return listAt(list, 'items').every((item) => isAt(item, address));
}

function isAnswerAbout(address: Address, { method, body, accept }: RequestSummary, answer: JsonObject): boolean {
  const { name, subresource } = address;
  // A review or a token request is answered in its own kind, whatever its path.
  if (method === 'POST') {
    const sentName = stringAt(body, 'metadata', 'name');
    const isNamed = sentName === undefined || isAt(answer, { ...address, name: sentName });
    return isNamed && answer.kind !== 'Status' && fits(answer.kind, stringAt(body, 'kind'));
  }
  if (name === undefined) return isListAt(answer, address, accept);
  if (method === 'DELETE' && answer.kind === 'Status')
    return answer.status === 'Success' && (stringAt(answer, 'details', 'name') ?? name) === name;
  if (subresource) return isAt(answer, address);
  // What was sent is no proof that it was stored: only the member gives a UID to a new object.
  if (method !== 'GET' && !stringAt(answer, 'metadata', 'uid')) return false;
  return isObjectAt(answer, { ...address, kind: stringAt(body, 'kind') ?? address.kind });
}

/** The field that each document outside the REST paths has, the first match counting. */
const documents: [path: RegExp, isOne: (answer: JsonObject) => boolean][] = [
  [/^\/version$/, ({ gitVersion }) => typeof gitVersion === 'string'],
  [/^\/openapi\/v3$/, ({ paths }) => isJsonObject(paths)],
  [/^\/openapi\/v3\//, ({ openapi }) => typeof openapi === 'string'],
  // The other two are what a server that is too old answers, which discovery then says.
  [
    /^\/apis?$/,
    (answer) =>
      answer.kind === 'APIGroupDiscoveryList'
        ? listAt(answer, 'items').length > 0
        : answer.kind === 'APIVersions' || answer.kind === 'APIGroupList',
  ],
  [/^\/apis\/[^/]+$/, ({ kind }) => kind === 'APIGroup'],
  [/^\/(api|apis\/[^/]+)\/[^/]+$/, ({ kind }) => kind === 'APIResourceList'],
];

/** The body of a 2xx reply, if it is what was asked for. */
export function answerIn(request: RequestSummary, text: string): JsonObject | undefined {
  if (request.path === '/readyz') return text.trim() === 'ok' ? {} : undefined;
  if (request.path === '/metrics/slis') return text.startsWith('# HELP') ? { text } : undefined;
  const [answer, address] = [jsonIn(text), addressOf(request.path)];
  if (!answer) return undefined;
  const isAnswer = address
    ? isAnswerAbout(address, request, answer)
    : documents.find(([path]) => path.test(request.path))?.[1](answer);
  return isAnswer ? answer : undefined;
}

/** One line of a watch, if it is an event about what is watched. */
export function eventIn({ path }: RequestSummary, line: string): JsonObject | undefined {
  const [event, address] = [jsonIn(line), addressOf(path)];
  if (!event || !address) return undefined;
  const { type, object } = event;
  if (type === 'ERROR') return stringAt(object, 'kind') === 'Status' ? event : undefined;
  if (type === 'BOOKMARK') return stringAt(object, 'metadata', 'resourceVersion') ? event : undefined;
  return (type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED') && isObjectAt(object, address)
    ? event
    : undefined;
}

/** Whoever sent one of these, the request is to be made again, so there is nothing to doubt. */
const asksForRetry = (status: number) => status >= 500 || [401, 408, 429].includes(status);

/**
 * Whether a 404 is about something else than the request was. A gateway that is itself a Kubernetes API says in this
 * form that it does not find the cluster. An aggregated API server may name the object's parent, in its own group.
 */
function isNotFoundForOther(status: JsonObject, address: Address | undefined): boolean {
  const [name, group] = [stringAt(status, 'details', 'name'), stringAt(status, 'details', 'group')];
  if (!name || (group && group === address?.group && address.kind === undefined)) return false;
  return name !== address?.name && name !== address?.namespace;
}

/** The refusal of a patch quotes the whole patched object ahead of the cause: pages of it, and a Secret's values. */
const withoutPatchedObject = (text: string) => text.replace(/Invalid value: "\{\\".*\}(\\n)?": /s, '');

function shortened(status: JsonObject): JsonObject {
  const causes = listAt(status, 'details', 'causes');
  if (!causes.some((cause) => stringAt(cause, 'field') === 'patch')) return status;
  const shorten = (part: Json) => ({ ...mapAt(part), message: withoutPatchedObject(stringAt(part, 'message') ?? '') });
  return { ...shorten(status), details: { ...mapAt(status, 'details'), causes: causes.map(shorten) } };
}

/** The Status of a refusal. Nothing if it is not the member's own word, and so says nothing about the object. */
export function refusalIn(
  { method, path }: RequestSummary,
  { status, text, hasAuditId }: Reply,
): JsonObject | undefined {
  const [body, address] = [jsonIn(text), addressOf(path)];
  if (body?.kind === 'Status') {
    const isForeign = status === 404 && ['GET', 'DELETE'].includes(method) && isNotFoundForOther(body, address);
    return isForeign ? undefined : shortened(body);
  }
  const isAbsentDocument = !address && status === 404 && ['', '404 page not found'].includes(text.trim());
  const isUnready = path === '/readyz' && status >= 400;
  if (!(hasAuditId || asksForRetry(status) || isAbsentDocument || isUnready)) return undefined;
  return { message: stringAt(body, 'message') ?? `HTTP ${status}: ${text.slice(0, 500).trim()}` };
}

/** What came in place of an answer. It is never quoted, since it may be someone's Secret. */
export function describeReply(text: string): string {
  if (text.trim() === '') return 'an empty body';
  if (text.trimStart().startsWith('<')) return 'an HTML page';
  return jsonIn(text) ? 'other JSON than was asked for' : 'text that is not JSON';
}
