import { expect, it } from 'vitest';
import { Fault } from '@flotilla/core';
import { withEndpoint } from './endpoint.ts';

it('permits only reads, and only with its own secret', async () => {
  const asked = [];
  const answer = ([step]) => {
    asked.push(step);
    if (step === 'failing') throw new Fault('NotFound', 'No such cluster');
    return step === 'there' ? {} : undefined;
  };
  const statusOf = async (url, method) => (await fetch(url, { method })).status;
  const url = await withEndpoint(answer, async ({ href, origin }) => {
    expect(await statusOf(`${href}/there`)).toBe(200);
    expect(await statusOf(`${href}/absent`)).toBe(404);
    expect(await statusOf(`${href}/failing`)).toBe(403);
    expect(await statusOf(`${href}/written`, 'DELETE')).toBe(405);
    expect(await statusOf(`${origin}/there`)).toBe(401);
    expect(await withEndpoint(answer, (other) => statusOf(`${origin}${other.pathname}/there`))).toBe(401);
    return href;
  });
  expect(asked).toEqual(['there', 'absent', 'failing']);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
});
