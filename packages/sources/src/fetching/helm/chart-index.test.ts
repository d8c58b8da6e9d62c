import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { ChartIndex } from './chart-index.ts';

const entry = (name, version) => ({
  description: 'One line.\nshop:\n- version: 9.0.0\n',
  urls: [`${name}.tgz`],
  version,
});
const index = {
  apiVersion: 'v1',
  entries: {
    a: [entry('a', '1.0.0')],
    shop: [{ ...entry('new', '1.10'), digest: 'AB' }, null, { version: '0.1.0', urls: [] }, entry('old', '1.0.0')],
    'shop-db': [entry('db', '3.0.0')],
    1: [],
  },
  generated: 'today',
};
const asHelm = dump({ ...index, entries: { ...index.entries, 1: undefined } }, { noArrayIndent: true });
const releasesIn = (text, chart = 'shop') => new ChartIndex(text, 'The index').releasesOf(chart);

test.each([
  ['as Helm writes it', asHelm],
  ['with CRLF', asHelm.replaceAll('\n', '\r\n')],
  ['with a quoted name and a comment', asHelm.replace('\n  shop:\n', '\n  "shop":\n# A comment\n  # Another\n')],
  ['with a version that is not quoted', asHelm.replace("'1.10'", '1.10')],
  ['with an anchor', asHelm.replace('version: 1.0.0', 'version: &v 1.0.0').replace('version: 1.0.0', 'version: *v')],
  ['with another indentation', dump(index, { indent: 4 })],
  ['in flow style', dump(index, { flowLevel: 0 })],
  ['as JSON', JSON.stringify(index)],
])('an index %s gives the same releases', (_, text) => {
  expect(releasesIn(text)).toEqual([
    { version: '1.10', url: 'new.tgz', digest: 'sha256:ab' },
    { version: '1.0.0', url: 'old.tgz' },
  ]);
  expect(releasesIn(text, 'shop-db')).toEqual([{ version: '3.0.0', url: 'db.tgz' }]);
  expect(releasesIn(text, 'constructor')).toEqual([]);
});

test("only the chart's own lines are parsed", () => {
  expect(releasesIn(asHelm.replace('a.tgz', '[ "'))).toHaveLength(2);
});

test.each(['', '<html>private: [</html>', 'private: 1', '{"private'])('%j is refused, and not quoted', (text) => {
  expect(() => releasesIn(text)).toThrow(/^The index is not the index of a Helm repository(?!.*private)/);
});
