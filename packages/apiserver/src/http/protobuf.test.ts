import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { expect, test } from 'vitest';
import { decodeProtobuf } from './protobuf.ts';

function message(...fields) {
  const writer = new BinaryWriter();
  for (const [number, value] of fields) {
    if (typeof value === 'number') writer.tag(number, WireType.Varint).int32(value);
    else writer.tag(number, WireType.LengthDelimited).bytes(Buffer.from(value));
  }
  return writer.finish();
}

const body = (apiVersion, kind, ...fields) =>
  Buffer.concat([
    Buffer.from('k8s\0'),
    message([1, message([1, apiVersion], [2, kind])], [2, message(...fields)], [3, ''], [4, '']),
  ]);

const configMap = (...fields) => body('v1', 'ConfigMap', ...fields);

test('DeleteOptions come under any API version', () => {
  expect(decodeProtobuf(body('apps/v1', 'DeleteOptions', [2, message([1, 'an-id'])], [5, 'All']))).toEqual({
    apiVersion: 'apps/v1',
    kind: 'DeleteOptions',
    preconditions: { uid: 'an-id' },
    dryRun: ['All'],
  });
});

test('a key named __proto__ and a byte-order mark are data', () => {
  const { data } = decodeProtobuf(configMap([2, message([1, '__proto__'], [2, '\uFEFFa'])]));
  expect(Object.entries(data)).toEqual([['__proto__', '\uFEFFa']]);
});

test("a newer client's field is passed over if it is not set, and refused if it is", () => {
  expect(decodeProtobuf(configMap([90, 0], [91, '']))).toEqual({ apiVersion: 'v1', kind: 'ConfigMap' });
  expect(() => decodeProtobuf(configMap([1, message([90, 'set'])]))).toThrow(
    /^Field 90 of metadata is newer .* Send application\/json/,
  );
});

test('a custom resource is to be sent as JSON', () => {
  expect(() => decodeProtobuf(body('example.com/v1', 'Widget'))).toThrow(
    expect.objectContaining({ code: 'UnsupportedMediaType' }),
  );
});

test.each([
  ['JSON', Buffer.from('{"kind":"ConfigMap"}')],
  ['a cut body', configMap([1, message([1, 'a-long-name'])]).subarray(0, -9)],
  ['a number for a message', configMap([1, 5])],
  ['a number for a map', configMap([2, 0])],
  ['text that is not UTF-8', configMap([1, message([1, Uint8Array.of(0xff)])])],
])('%s is refused', (_, bytes) => {
  expect(() => decodeProtobuf(bytes)).toThrow("The request body is not in Kubernetes' protobuf.");
});

test('nesting has a limit', () => {
  let schema = message();
  for (let depth = 0; depth < 300; depth++) schema = message([28, schema]);
  const spec = message([7, message([4, message([1, schema])])]);
  expect(() => decodeProtobuf(body('apiextensions.k8s.io/v1', 'CustomResourceDefinition', [2, spec]))).toThrow(
    'nested more than 200 deep',
  );
});
