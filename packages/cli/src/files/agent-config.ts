import { readFile, stat } from 'node:fs/promises';
import { agentConfigSchema, Fault, formatYaml, messageOf, parseAs, readManifests, stringAt } from '@flotilla/core';
import type { AgentConfig, Json } from '@flotilla/core';
import { writePrivateFile } from './private-file.ts';

/** The file is opened before `obtain` runs, so that no cluster is joined if the path cannot be written. */
export async function writeAgentConfig(path: string, obtain: () => Promise<AgentConfig>): Promise<AgentConfig> {
  const unwritable = (cause: unknown) => new Fault('BadRequest', `Cannot write ${path}: ${messageOf(cause)}`);
  const existing = await stat(path).catch(() => undefined);
  if (existing && !existing.isFile()) throw unwritable('it is not a file');
  if (existing && existing.size > 0 && !isAgentConfig(await documentIn(path).catch(() => undefined)))
    throw unwritable("it holds something other than an agent's config");

  return writePrivateFile(path, obtain, formatYaml).catch((error: unknown) => {
    throw error instanceof Fault ? error : unwritable(error);
  });
}

async function documentIn(path: string) {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new Fault('NotFound', `Cannot read the agent's config: ${messageOf(error)}`);
  });
  return readManifests(bytes, path)[0]?.value;
}

const isAgentConfig = (document: Json | undefined) => stringAt(document, 'kind') === 'AgentConfig';

export async function readAgentConfig(path: string): Promise<AgentConfig> {
  const document = await documentIn(path);
  if (isAgentConfig(document)) return parseAs(agentConfigSchema, document, path);
  throw new Fault('BadRequest', `${path} is not an agent's config. Write one with flotilla join --mode pull --out.`);
}
