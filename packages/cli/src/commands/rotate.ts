import type { HubClient } from '@flotilla/client';
import { count, Fault, hubKinds, messageOf, type CredentialRotationResult } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { printResult } from '../output/print.ts';

type Attempt = CredentialRotationResult & { error?: string };

export async function key(flags: ClientFlags): Promise<void> {
  const { client } = await connect(flags);
  const result = await client.rotateKey();
  const { keyId, keyFile = 'its key file', waitingFor } = result;
  printResult(flags, result, () => [
    `The hub now encrypts with key ${keyId}, which is in ${keyFile}. Save a copy of that file.`,
    ...(waitingFor.length === 0 ? ['Everything is under the new key, and the old one opens the store no more.'] : []),
  ]);
  if (waitingFor.length === 0) return;
  const heading =
    'The old key still opens the store. The rotation ends by itself once these have the new one, or stop:';
  throw new Fault('Conflict', [heading, ...waitingFor].join('\n  '));
}

export async function credentials(names: string[], flags: ClientFlags & { all?: boolean }): Promise<void> {
  if (names.length > 0 === Boolean(flags.all)) throw new Fault('BadRequest', 'Name the clusters, or pass --all.');
  const { client } = await connect(flags);
  const clusters = flags.all ? (await client.list(hubKinds.cluster)).items.map(({ metadata }) => metadata.name) : names;
  const attempts = await Promise.all([...new Set(clusters)].map((cluster) => attempt(client, cluster)));
  printResult(flags, { clusters: attempts }, () =>
    attempts.length === 0 ? ['No cluster has joined.'] : attempts.flatMap(describe),
  );

  const problems = attempts.flatMap(
    ({ cluster, error, notRevoked }) =>
      error ?? (notRevoked ? `The old token of ${cluster} still works: ${notRevoked}` : []),
  );
  const heading = `The rotation failed on ${count(problems.length, 'cluster')}:`;
  if (problems.length > 0) throw new Fault('Conflict', [heading, ...problems].join('\n  '));
}

function attempt(client: HubClient, cluster: string): Promise<Attempt> {
  return client.rotateCredential(cluster).catch((error: unknown) => ({ cluster, error: messageOf(error) }));
}

function describe({ cluster, error, skipped, tokenExpires, notRevoked }: Attempt): string[] {
  if (error) return [];
  if (skipped) return [`${cluster} was skipped. ${skipped}.`];
  const life = tokenExpires ? `, which lasts until ${tokenExpires}` : '';
  return [`${cluster} has a new token${life}.${notRevoked ? '' : ' The cluster refuses the old one within 10 s.'}`];
}
