import { readFile } from 'node:fs/promises';
import { inflateRawSync } from 'node:zlib';
import { fromBinary } from '@bufbuild/protobuf';
import {
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as Type,
  FileDescriptorProtoSchema,
  type DescriptorProto,
  type FieldDescriptorProto,
  type FileDescriptorProto,
} from '@bufbuild/protobuf/wkt';
import { listAt, mapAt, type JsonObject } from '@flotilla/core';
import type { Message, MessageField } from '../../packages/apiserver/src/schemas/tables.ts';
import type { Types } from './types.ts';

const gzipHeader = Buffer.from('1f8b08000000000002ff', 'hex');
/** The number of gogo's `nullable` option. It is only ever set to say that a Go field is not a pointer. */
const nullableOption = 65_001;

function descriptorAt(program: Buffer, start: number): FileDescriptorProto[] {
  try {
    return [fromBinary(FileDescriptorProtoSchema, inflateRawSync(program.subarray(start + gzipHeader.length)))];
  } catch {
    return [];
  }
}

/** `.k8s.io.kube_aggregator.pkg...` is `io.k8s.kube-aggregator.pkg...` in OpenAPI. */
const openApiName = (name: string) => name.replace(/^\.?k8s\.io/, 'io.k8s').replaceAll('_', '-');

/**
 * No endpoint serves field numbers, but the kube-apiserver binary has a gzipped descriptor of each protobuf package.
 */
async function descriptorsIn(path: string): Promise<Map<string, DescriptorProto>> {
  const program = await readFile(path);
  const descriptors = new Map<string, DescriptorProto>();
  for (let at = program.indexOf(gzipHeader); at >= 0; at = program.indexOf(gzipHeader, at + 1)) {
    for (const file of descriptorAt(program, at))
      for (const message of file.messageType) descriptors.set(openApiName(`${file.package}.${message.name}`), message);
  }
  return descriptors;
}

const letters = (name: string) => name.replaceAll(/\W/g, '').toLowerCase();

const typeOf = ({ type, typeName }: FieldDescriptorProto) =>
  type === Type.MESSAGE ? openApiName(typeName) : Type[type].toLowerCase();

/** @param schema The schema of the JSON object that the field ends up in. */
function fieldOf(field: FieldDescriptorProto, message: DescriptorProto, schema: JsonObject): MessageField {
  const names = schema.properties ? Object.keys(mapAt(schema, 'properties')) : [field.name];
  const name = names.find((candidate) => letters(candidate) === letters(field.name));
  if (field.label === Label.REPEATED) {
    const value = message.nestedType.find((entry) => field.typeName.endsWith(`.${entry.name}`))?.field[1];
    return { name, type: typeOf(value ?? field), collection: value ? 'map' : 'list' };
  }
  const isAlwaysSent = field.options?.$unknown?.some(({ no }) => no === nullableOption);
  const isOmittable = isAlwaysSent && name !== undefined && !listAt(schema, 'required').includes(name);
  return { name, type: typeOf(field), omitZero: isOmittable || undefined };
}

/** The protobuf message of each kind, and all that those refer to. */
export async function readMessages(program: string, { kinds, types }: Types): Promise<Record<string, Message>> {
  const descriptors = await descriptorsIn(program);
  const messages: Record<string, Message> = {};
  const add = (type: string, inlinedIn?: JsonObject) => {
    if (type in messages || !type.includes('.')) return;
    const descriptor = descriptors.get(type);
    if (!descriptor) throw new Error(`${program} has no descriptor of ${type}.`);
    const schema = types[type] ?? inlinedIn ?? {};
    const message: Message = (messages[type] = {});
    for (const described of descriptor.field) {
      const field = (message[described.number] = fieldOf(described, descriptor, schema));
      if (!field.name && (field.collection || !field.type.includes('.')))
        throw new Error(`The field ${described.name} of ${type} has no name in OpenAPI.`);
      add(field.type, field.name ? undefined : schema);
    }
  };
  for (const type of Object.values(kinds)) add(type);
  return messages;
}
