import { expect, test } from 'vitest';
import { endpointOf } from './endpoint.ts';

test("the hub keeps the join's proxy, and none of the user's credentials", () => {
  const server = 'https://api.example.com';
  const credentials = { server, headers: { Authorization: 'Bearer x' }, clientCertificate: { cert: 'c', key: 'k' } };
  const through = (HTTPS_PROXY) => endpointOf(credentials, { HTTPS_PROXY });
  expect(through('proxy.example:3128')).toEqual({ server, joinedThroughProxy: 'http://proxy.example:3128' });
  expect(through('http://me:secret@proxy.example:3128')).toEqual({ server });
  expect(through('')).toEqual({ server });
});
