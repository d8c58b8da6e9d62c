import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import { Fault, formatPath, limits, listAt, parseJson, stringAt, timestamp } from '@flotilla/core';
import type { FieldPath, Json, JsonObject } from '@flotilla/core';
import { messageTable, typeTable, type Message, type MessageField } from '../schemas/tables.ts';

export const protobufType = 'application/vnd.kubernetes.protobuf';

const magic = Buffer.from('k8s\0');

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** As the JSON reader does it: a bigint only where a number would not be exact. */
const exact = (value: bigint) => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

const scalars = new Map<string, { wireType: WireType; read: (reader: BinaryReader) => Json }>([
  ['string', { wireType: WireType.LengthDelimited, read: (reader) => utf8.decode(reader.bytes()) }],
  ['bytes', { wireType: WireType.LengthDelimited, read: (reader) => Buffer.from(reader.bytes()).toString('base64') }],
  ['bool', { wireType: WireType.Varint, read: (reader) => reader.bool() }],
  ['int32', { wireType: WireType.Varint, read: (reader) => reader.int32() }],
  ['int64', { wireType: WireType.Varint, read: (reader) => exact(BigInt(reader.int64())) }],
  ['double', { wireType: WireType.Bit64, read: (reader) => reader.double() }],
]);

const embeddedJson = (base64: Json = '') =>
  typeof base64 === 'string' && base64 ? parseJson(utf8.decode(Buffer.from(base64, 'base64'))) : null;

function microTime({ seconds, nanos = 0 }: JsonObject): Json {
  if (seconds === undefined) return null;
  const micros = String(Math.floor(Number(nanos) / 1000)).padStart(6, '0');
  return timestamp(Number(seconds) * 1000).replace('Z', `.${micros}Z`);
}

/** The messages that JSON writes as something other than a map of their fields. */
const plainForms = new Map<string, (fields: JsonObject) => Json>([
  ['Time', ({ seconds }) => (seconds === undefined ? null : timestamp(Number(seconds) * 1000))],
  ['MicroTime', microTime],
  ['Quantity', ({ string = '0' }) => string],
  ['IntOrString', ({ type, intVal = 0, strVal = '' }) => (type === 1 ? strVal : intVal)],
  ['RawExtension', ({ raw }) => embeddedJson(raw)],
  ['JSON', ({ raw }) => embeddedJson(raw)],
  ['FieldsV1', ({ Raw }) => embeddedJson(Raw)],
  ['ExtraValue', ({ items = [] }) => items],
  ['JSONSchemaPropsOrArray', ({ schema, jSONSchemas = [] }) => schema ?? jSONSchemas],
  ['JSONSchemaPropsOrBool', ({ schema, allows = false }) => schema ?? allows],
  ['JSONSchemaPropsOrStringArray', ({ schema, property = [] }) => schema ?? property],
]);

const zeros: Json[] = ['', 0, false];

/** A newer client sends its unset fields as zeros, which can be ignored. An unknown field with a value must not be dropped. */
function skipUnknown(reader: BinaryReader, wireType: WireType, number: number, path: FieldPath): void {
  if (reader.skip(wireType, number).every((byte) => byte === 0)) return;
  throw new Fault(
    'UnsupportedMediaType',
    `Field ${number} of ${formatPath(path) || 'the object'} is newer than Kubernetes ${typeTable().kubernetes}, whose protobuf the hub reads. Send application/json.`,
  );
}

function requireWireType(actual: WireType, expected: WireType): void {
  if (actual !== expected) throw new Error('wrong wire type');
}

function readValue(reader: BinaryReader, wireType: WireType, type: string, path: FieldPath): Json {
  const scalar = scalars.get(type);
  requireWireType(wireType, scalar?.wireType ?? WireType.LengthDelimited);
  if (scalar) return scalar.read(reader);
  const fields = readMessage(reader.bytes(), messageTable()[type] ?? {}, path);
  const plain = plainForms.get(type.slice(type.lastIndexOf('.') + 1));
  return plain ? plain(fields) : fields;
}

/** Protobuf encodes a map as a list of these entries. */
function readEntry(reader: BinaryReader, wireType: WireType, { type }: MessageField, path: FieldPath): Json {
  requireWireType(wireType, WireType.LengthDelimited);
  const entry = { 1: { name: 'key', type: 'string' }, 2: { name: 'value', type } };
  const { key = '', value = '' } = readMessage(reader.bytes(), entry, path);
  return [key, value];
}

function readMessage(bytes: Uint8Array, message: Message, path: FieldPath): JsonObject {
  if (path.length > limits.objectDepth)
    throw new Fault('BadRequest', `The body is nested more than ${limits.objectDepth} deep.`);
  const object: JsonObject = {};
  const collections = new Map<MessageField, Json[]>();
  for (const reader = new BinaryReader(bytes); reader.pos < reader.len;) {
    const [number, wireType] = reader.tag();
    const field = message[number];
    if (!field) skipUnknown(reader, wireType, number, path);
    else if (!field.name) Object.assign(object, readValue(reader, wireType, field.type, path));
    else if (field.collection) {
      const items = collections.get(field) ?? [];
      collections.set(field, items);
      const at = [...path, field.name];
      items.push(
        field.collection === 'map'
          ? readEntry(reader, wireType, field, at)
          : readValue(reader, wireType, field.type, at),
      );
    } else {
      const value = readValue(reader, wireType, field.type, [...path, field.name]);
      if (value !== null && !(field.omitZero && zeros.includes(value))) object[field.name] = value;
    }
  }
  for (const [{ name = '', collection }, items] of collections)
    object[name] = collection === 'map' ? Object.fromEntries(items.map((entry) => listAt(entry))) : items;
  return object;
}

const envelope: Message = {
  1: { name: 'typeMeta', type: 'bytes' },
  2: { name: 'raw', type: 'bytes' },
};

const typeMeta: Message = { 1: { name: 'apiVersion', type: 'string' }, 2: { name: 'kind', type: 'string' } };

function readObject(body: Buffer): JsonObject {
  if (!body.subarray(0, magic.length).equals(magic)) throw new Error('no magic number');
  const parts = readMessage(body.subarray(magic.length), envelope, []);
  const part = (name: string) => Buffer.from(stringAt(parts, name) ?? '', 'base64');
  const heading = readMessage(part('typeMeta'), typeMeta, []);
  const [apiVersion = '', kind = ''] = [stringAt(heading, 'apiVersion'), stringAt(heading, 'kind')];
  // DeleteOptions come under the API version of whatever is deleted.
  const type = typeTable().kinds[`${kind === 'DeleteOptions' ? 'v1' : apiVersion}/${kind}`];
  const message = type && messageTable()[type];
  if (!message)
    throw new Fault(
      'UnsupportedMediaType',
      `The hub does not read ${kind.slice(0, 63)} of ${apiVersion.slice(0, 317)} as protobuf. Send application/json.`,
    );
  return { ...heading, ...readMessage(part('raw'), message, []) };
}

/** A built-in object in Kubernetes' protobuf, as the same client would have sent it in JSON. */
export function decodeProtobuf(body: Buffer): JsonObject {
  if (body.length > limits.objectBytes)
    throw new Fault('RequestEntityTooLarge', `Protobuf is taken up to ${limits.objectBytes / 2 ** 20} MiB. Send JSON.`);
  try {
    return readObject(body);
  } catch (error) {
    throw error instanceof Fault ? error : new Fault('BadRequest', "The request body is not in Kubernetes' protobuf.");
  }
}
