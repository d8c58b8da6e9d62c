import { hubKinds, type KindInfo } from '@flotilla/core';
import { connect, type Connection } from '../connection/connect.ts';
import { resolveKind } from '../input/names.ts';
import { isOption, type Position } from './position.ts';

type NameLister = (hub: Connection, at: Position) => Promise<string[]>;

/** Pressing Tab must not hang when the hub is unreachable. */
const timeoutMs = 2000;

async function namesOf({ client, namespace }: Connection, kind: KindInfo, { values }: Position): Promise<string[]> {
  const { items } = await client.list(kind, { namespace: values.get('namespace') ?? namespace });
  return items.map(({ metadata }) => metadata.name);
}

const clusters: NameLister = (hub, at) => namesOf(hub, hubKinds.cluster, at);

const applications: NameLister = async ({ client }) =>
  (await client.status({ abridge: { sample: 1 } })).templates.flatMap((template) => template.applications);

const namespaces: NameLister = async ({ client }) =>
  (await client.status({ abridge: { sample: 1 } })).templates.flatMap(({ namespace }) => namespace || []);

/** For `KIND NAME...` and `KIND/NAME...`. */
const objects: NameLister = async (hub, at) => {
  const kinds = await hub.client.kinds();
  const [first] = at.words;
  const [word = '', name] = at.typed.split('/');
  if (name !== undefined) return (await namesOf(hub, resolveKind(kinds, word), at)).map((one) => `${word}/${one}`);
  if (first !== undefined && !first.includes('/')) return namesOf(hub, resolveKind(kinds, first), at);
  return [...kinds.map(({ plural }) => plural), ...(at.command.name() === 'get' ? ['agents'] : [])];
};

const byFlag: Record<string, NameLister> = { cluster: clusters, app: applications, namespace: namespaces };

function listerAt({ command, slot }: Position): NameLister | undefined {
  if (isOption(slot)) return byFlag[slot.name()];
  const first = command.registeredArguments[0]?.name() ?? '';
  if (first === 'kind' || command.name() === 'label') return objects;
  if (first.startsWith('cluster') || ['unjoin', 'taint'].includes(command.name())) return clusters;
  return command.parent?.name() === 'rollout' ? (hub, at) => namesOf(hub, hubKinds.rolloutPolicy, at) : undefined;
}

/** The names on the hub that fit at the cursor. Errors are swallowed, since a message would garble the prompt. */
export async function namesAt(at: Position): Promise<string[]> {
  const lister = listerAt(at);
  if (!lister) return [];
  return connect({ kubeconfig: at.values.get('kubeconfig') }, AbortSignal.timeout(timeoutMs))
    .then(async (hub) => [...new Set(await lister(hub, at))].sort())
    .catch(() => []);
}
