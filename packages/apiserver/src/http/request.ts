import { Fault, parseJson, parseYaml, type Json } from '@flotilla/core';
import type { FastifyRequest } from 'fastify';
import type { WriteOptions } from '../backend.ts';
import { checkDocumentSize, checkedObjectLines } from '../limits/body-size.ts';
import { decodeProtobuf, protobufType } from './protobuf.ts';

/** The steps of a path after `/api` or `/apis`, with the core group as an empty first step. */
export function stepsOf(url: string): string[] {
  const [root, ...steps] = (url.split('?')[0] ?? '').split('/').filter(Boolean).map(decodeURIComponent);
  return root === 'api' ? ['', ...steps] : steps;
}

export function queryOf(request: FastifyRequest): URLSearchParams {
  return new URLSearchParams(request.url.split('?').slice(1).join('?'));
}

export function isSet(query: URLSearchParams, flag: string): boolean {
  return ['true', '1'].includes(query.get(flag)?.toLowerCase() ?? '');
}

export function wholeNumber(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name);
  if (!text) return undefined;
  if (!/^\d+$/.test(text)) throw new Fault('BadRequest', `${name} must be a whole number.`);
  return Number(text);
}

export function mediaTypeOf(request: FastifyRequest): string {
  return request.headers['content-type']?.split(';')[0]?.trim().toLowerCase() ?? 'application/json';
}

/** The field manager is the one that the client names, else the client's program. */
export function writeOptionsOf(request: FastifyRequest): WriteOptions {
  const query = queryOf(request);
  const dryRun = query.get('dryRun');
  if (dryRun !== null && dryRun !== 'All') throw new Fault('BadRequest', 'dryRun must be All, or left out.');
  const manager = query.get('fieldManager') || request.headers['user-agent']?.split('/')[0] || 'unknown';
  return { manager: manager.slice(0, 128), dryRun: dryRun === 'All' };
}

export function bytesOf(request: FastifyRequest): Buffer {
  return Buffer.isBuffer(request.body) ? request.body : Buffer.alloc(0);
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Fault('BadRequest', 'The request body is not UTF-8.');
  }
}

/** An empty body reads as an empty map. */
export function bodyOf(request: FastifyRequest): Json {
  const bytes = bytesOf(request);
  if (bytes.length === 0) return {};
  const mediaType = mediaTypeOf(request);
  if (mediaType === protobufType) return decodeProtobuf(bytes);
  checkDocumentSize(bytes, mediaType.endsWith('yaml') ? 'yaml' : 'json');
  if (mediaType.endsWith('json')) return parseJson(decode(bytes));
  if (mediaType.endsWith('yaml')) return parseYaml(decode(bytes), 'body');
  throw new Fault(
    'UnsupportedMediaType',
    `The hub does not read ${mediaType}. Send application/json or application/yaml.`,
  );
}

/** Reads a body with one JSON object to a line. That format lets the objects be counted before any is parsed. */
export function objectLinesOf(request: FastifyRequest): Json[] {
  return checkedObjectLines(bytesOf(request)).map((line) => parseJson(decode(line)));
}
