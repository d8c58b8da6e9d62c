import { diffResources } from '@flotilla/core';
import { expect, test } from 'vitest';
import { planMarkdown } from './markdown.ts';

const configMap = (text) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'x' }, data: { text } });

function markdownOf(before, after, { cluster = 'a', note = '', warnings = [] } = {}) {
  const diff = diffResources(configMap(before), configMap(after));
  const change = { group: '', kind: 'ConfigMap', namespace: 'shop', name: 'x', action: 'change', diff, note };
  const clusters = [{ cluster, changes: [{ ...change, check: { result: 'passed' } }] }];
  return planMarkdown({ objects: [], templates: [], clusters }, warnings);
}

test("users' text stays within the fence and the table", () => {
  const text = '\n```\n`````\r<b>@all</b>\x1b[2J';
  const markdown = markdownOf('old', text, { cluster: 'a|<b>', note: text, warnings: [text] });
  const [outside, inside, end] = markdown.split(/^`{6}(?:diff)?$/m);
  expect(outside).toContain('| a&#124;&#60;b&#62; | 1 |');
  expect([outside.includes('<b>'), end]).toEqual([false, '']);
  expect(inside.split('\n').filter((line) => !/^([-+~!# ] \P{Cc}*)?$/u.test(line))).toEqual([]);
});

test('of a long text, only what is near the change is shown', () => {
  const text = Array.from({ length: 100 }, (_, index) => `setting-${index}`).join('\n');
  const markdown = markdownOf(text, text.replace('setting-50', 'other'));
  expect(markdown).toMatch(/^ +setting-49\n- +setting-50\n\+ +other$/m);
  expect(markdown).not.toContain('setting-40');
});
