import { stringifyJson, type FleetStatus, type TemplateStatus } from '@flotilla/core';

/** A settled template's status is the same object from one request to the next, so it is encoded once. */
const encoded = new WeakMap<TemplateStatus, Buffer>();

const comma = Buffer.from(',');

function bytesOf(status: TemplateStatus): Buffer {
  const bytes = encoded.get(status) ?? Buffer.from(stringifyJson(status));
  encoded.set(status, bytes);
  return bytes;
}

/** The status as JSON, which is about 10 MB for 100,000 Works. */
export function encodeStatus({ templates, ...rest }: FleetStatus): Buffer {
  const opening = stringifyJson({ ...rest, templates: [] }).slice(0, -']}'.length);
  const items = templates.flatMap((status) => [comma, bytesOf(status)]).slice(1);
  return Buffer.concat([Buffer.from(opening), ...items, Buffer.from(']}')]);
}
