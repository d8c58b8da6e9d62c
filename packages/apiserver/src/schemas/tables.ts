import { readFileSync } from 'node:fs';
import { lazy, type JsonObject } from '@flotilla/core';

export interface TypeTable {
  /** The version of the server that the table was read from, such as `v1.34.1`. */
  kubernetes: string;
  /** The name of the type of each `apiVersion/Kind`. */
  kinds: Record<string, string>;
  /** OpenAPI schemas by name, without descriptions. */
  types: JsonObject;
}

export interface MessageField {
  /** The field's name in JSON. Absent for an inlined message, whose fields belong to the parent. */
  name?: string;
  /** A scalar, such as `int32`, or the name of a message. */
  type: string;
  collection?: 'list' | 'map';
  /** It is sent even when it is not set, as a zero. */
  omitZero?: boolean;
}

/** A protobuf message's fields, by number. */
export type Message = Record<number, MessageField>;

/** The bundle keeps the tables as files beside its code, and each is read when it is first needed. */
const read = (file: string) => readFileSync(new URL(`tables/${file}`, import.meta.url), 'utf8');

/** What `npm run generate:kinds` read from a real API server. */
export const typeTable = lazy<TypeTable>(() => JSON.parse(read('types.json')));
export const messageTable = lazy<Record<string, Message>>(() => JSON.parse(read('messages.json')));
