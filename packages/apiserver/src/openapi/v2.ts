import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import type { JsonObject, KindInfo } from '@flotilla/core';
import { pathsOf } from './v3.ts';

/*
 * Clients read v2 to learn that the server checks fields, and kubectl to check the items of a `kind: List` itself. It
 * has no definitions, so that clients leave every check to the server, which may know newer fields than they do.
 */

const info = { title: 'Flotilla', version: 'v2' };
const parameters = ['dryRun', 'fieldValidation'];
const kindExtension = 'x-kubernetes-group-version-kind';

function patchPaths(kinds: readonly KindInfo[]) {
  return kinds.flatMap((served) =>
    served.versions.map((version) => ({
      path: pathsOf(served, version)[1],
      kind: { group: served.group, kind: served.kind, version },
    })),
  );
}

export function documentV2(kinds: readonly KindInfo[]): JsonObject {
  const operation = {
    parameters: parameters.map((name) => ({ name, in: 'query', type: 'string' })),
    responses: { 200: { description: 'OK' } },
  };
  const paths = patchPaths(kinds).map(({ path, kind }) => [path, { patch: { ...operation, [kindExtension]: kind } }]);
  return { swagger: '2.0', info, paths: Object.fromEntries(paths), definitions: {} };
}

type Field = [number: number, value: string | Field[]];

function encode(fields: Field[]): Uint8Array {
  const writer = new BinaryWriter();
  for (const [number, value] of fields)
    writer.tag(number, WireType.LengthDelimited).bytes(typeof value === 'string' ? Buffer.from(value) : encode(value));
  return writer.finish();
}

/** The field at the end of a chain of messages that have one field each. */
function nested([number = 0, ...rest]: number[], value: Field[1]): Field {
  return [number, rest.length === 0 ? value : [nested(rest, value)]];
}

/** Field numbers in gnostic's `openapi.v2.Document`, as chains from the message that each is used in. */
const at = {
  swagger: [1],
  info: [2],
  paths: [8],
  path: [2],
  patch: [2, 8],
  queryParameter: [8, 1, 2, 3],
  extension: [13],
  extensionYaml: [2, 2],
};

/** The same document in the protobuf that Go clients ask for. */
export function encodedV2(kinds: readonly KindInfo[]): Buffer {
  const query = parameters.map((name) =>
    nested(at.queryParameter, [
      [2, 'query'],
      [4, name],
      [6, 'string'],
    ]),
  );
  const paths = patchPaths(kinds).map(({ path, kind }) => {
    const extension = nested(at.extension, [[1, kindExtension], nested(at.extensionYaml, JSON.stringify(kind))]);
    return nested(at.path, [[1, path], nested(at.patch, [...query, extension])]);
  });
  const about = nested(at.info, [
    [1, info.title],
    [2, info.version],
  ]);
  return Buffer.from(encode([nested(at.swagger, '2.0'), about, nested(at.paths, paths)]));
}
