/**
 * Distinguishes an API server's replies from what a proxy, a sign-in page or a misrouted request returns instead. Every
 * reply is checked here, so callers can trust what they get.
 */
import {
  builtInKinds,
  isJsonObject,
  joinApiVersion,
  listAt,
  mapAt,
  stringAt,
  tryParseJson,
  valueAt,
} from '@flotilla/core';
import type { Json, JsonObject } from '@flotilla/core';
import type { Request } from './connection.ts';
import { uidOf } from './metadata.ts';

type RequestSummary = Pick<Request, 'method' | 'path' | 'body' | 'accept'>;

export interface Reply {
  status: number;
  text: string;
  /** Whether the reply has the `Audit-Id` header, which an API server always sets. Some proxies drop it. */
  hasAuditId: boolean;
}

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
  const value = tryParseJson(text);
  return isJsonObject(value) ? value : undefined;
}

/** Whether `value` equals `wanted`. If `wanted` is undefined, any string fits. */
const fits = (value: Json | undefined, wanted: string | undefined) =>
  typeof value === 'string' && value === (wanted ?? value);

function hasNameAt(object: Json | undefined, { namespace, name }: Address): boolean {
  const isInNamespace = namespace === undefined || stringAt(object, 'metadata', 'namespace') === namespace;
  return isInNamespace && fits(valueAt(object, 'metadata', 'name'), name);
}

function isObjectAt(object: Json | undefined, address: Address): boolean {
  const [apiVersion, kind] = [valueAt(object, 'apiVersion'), valueAt(object, 'kind')];
  return apiVersion === address.apiVersion && fits(kind, address.kind) && hasNameAt(object, address);
}

function isListAt(list: JsonObject, address: Address, accept = ''): boolean {
  const isOtherForm = list.apiVersion === 'meta.k8s.io/v1' && accept.includes(`as=${stringAt(list, 'kind')}`);
  const isOwnForm = list.apiVersion === address.apiVersion && fits(list.kind, address.kind && `${address.kind}List`);
  const items = list.kind === 'Table' ? list.rows : list.items;
  // Go writes some empty lists as null, and an aggregated API server may leave the field out.
  const mayOmitItems = address.kind === undefined && stringAt(list, 'kind')?.endsWith('List');
  const hasItems = Array.isArray(items) || items === null || (items === undefined && mayOmitItems);
  if (!(isOtherForm || isOwnForm) || !isJsonObject(list.metadata) || !hasItems) return false;
  return listAt(list, 'items').every((item) => hasNameAt(item, address));
}

function isAnswerAbout(address: Address, { method, body, accept }: RequestSummary, answer: JsonObject): boolean {
  const { name, subresource } = address;
  // A review or a token request is answered in its own kind, whatever its path.
  if (method === 'POST') {
    const sentName = stringAt(body, 'metadata', 'name');
    const isNamed = sentName === undefined || hasNameAt(answer, { ...address, name: sentName });
    return isNamed && answer.kind !== 'Status' && fits(answer.kind, stringAt(body, 'kind'));
  }
  if (name === undefined) return isListAt(answer, address, accept);
  if (method === 'DELETE' && answer.kind === 'Status')
    return answer.status === 'Success' && (stringAt(answer, 'details', 'name') ?? name) === name;
  if (subresource) return hasNameAt(answer, address);
  // An echo of the request is no proof that it was stored. Only the API server gives a new object a UID.
  if (method !== 'GET' && !uidOf(answer)) return false;
  return isObjectAt(answer, { ...address, kind: stringAt(body, 'kind') ?? address.kind });
}

/** How to recognize each document outside the REST paths. The first matching path counts. */
const documents: [path: RegExp, isOne: (answer: JsonObject) => boolean][] = [
  [/^\/version$/, ({ gitVersion }) => typeof gitVersion === 'string'],
  [/^\/openapi\/v3$/, ({ paths }) => isJsonObject(paths)],
  [/^\/openapi\/v3\//, ({ openapi }) => typeof openapi === 'string'],
  // A server that is too old answers APIVersions or APIGroupList. Those pass, so that discovery can report its age.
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

/** The body of a 2xx reply. Undefined if the body does not match the request. */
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

/** Parses one line of a watch. Undefined unless the line is an event about the watched collection. */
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

/** These statuses lead to a retry whoever sent them, so their origin does not matter. */
const asksForRetry = (status: number) => status >= 500 || [401, 408, 429].includes(status);

/**
 * Whether a 404 is about another object than the request was. A gateway that is itself a Kubernetes API reports a
 * missing cluster that way. The exception: an aggregated API server may name the object's parent, in its own group.
 */
function isNotFoundForOther(status: JsonObject, address: Address | undefined): boolean {
  const [name, group] = [stringAt(status, 'details', 'name'), stringAt(status, 'details', 'group')];
  if (!name || (group && group === address?.group && address.kind === undefined)) return false;
  return name !== address?.name && name !== address?.namespace;
}

/** A refused patch's message quotes the whole patched object before the cause: pages of text, and a Secret's values. */
const withoutPatchedObject = (text: string) => text.replace(/Invalid value: "\{\\".*\}(\\n)?": /s, '');

function shortened(status: JsonObject): JsonObject {
  const causes = listAt(status, 'details', 'causes');
  if (!causes.some((cause) => stringAt(cause, 'field') === 'patch')) return status;
  const shorten = (part: Json) => ({ ...mapAt(part), message: withoutPatchedObject(stringAt(part, 'message') ?? '') });
  return { ...shorten(status), details: { ...mapAt(status, 'details'), causes: causes.map(shorten) } };
}

/** The Status of a refusal. Undefined if the reply is not from the API server, and so says nothing about the object. */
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

/** Describes an unexpected reply without quoting it, since it may contain someone's Secret. */
export function describeReply(text: string): string {
  if (text.trim() === '') return 'an empty body';
  if (text.trimStart().startsWith('<')) return 'an HTML page';
  return jsonIn(text) ? 'other JSON than was asked for' : 'text that is not JSON';
}
