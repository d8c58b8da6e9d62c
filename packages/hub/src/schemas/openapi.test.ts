import { documentV3 } from '@flotilla/apiserver';
import { joinApiVersion } from '@flotilla/core';
import { MemoryTables } from '@flotilla/store';
import { expect, test } from 'vitest';
import { ownKinds } from '../kinds/index.ts';
import { openApiSources } from './openapi.ts';

test.each(ownKinds.map(({ names }) => names))(
  'every reference in the document of $kind leads somewhere',
  async (kind) => {
    const store = { catalog: { current: new MemoryTables() } };
    const document = documentV3(await openApiSources(store, joinApiVersion(kind.group, kind.versions[0])));
    const text = JSON.stringify(document);
    const names = [...text.matchAll(/"#\/components\/schemas\/([^"]+)"/g)].map(([, name]) => name);
    expect(names).toContainEqual(expect.stringMatching(`\\.${kind.kind}$`));
    expect(names.filter((name) => !document.components.schemas[name])).toEqual([]);
    expect(text).not.toContain('The hub has no schema');
  },
);
