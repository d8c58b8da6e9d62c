import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Socket } from 'node:net';
import { resolve } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { Fault, listAt, mapAt, messageOf, stringAt, stringifyJson, tryParseJson, valueAt } from '@flotilla/core';
import type { JsonObject } from '@flotilla/core';

export interface PluginContext {
  /** The kubeconfig's directory. */
  directory: string;
  /** The context's entry under `clusters`. */
  cluster: JsonObject;
  certificateAuthority: string | undefined;
}

interface PluginCredential {
  token?: string;
  cert?: string;
  key?: string;
}

const configExtension = 'client.authentication.k8s.io/exec';
const keptErrorLength = 1000;

/** Runs a kubeconfig's `exec` as kubectl does: the user sees what it writes to standard error, and may answer it. */
export async function runPlugin(exec: JsonObject, context: PluginContext): Promise<PluginCredential> {
  const command = stringAt(exec, 'command');
  if (!command) throw new Error('its exec has no command.');
  const interactive = isInteractive(exec);
  const cluster = exec.provideClusterInfo === true ? clusterInfo(context) : undefined;
  const info = { kind: 'ExecCredential', apiVersion: exec.apiVersion, spec: { interactive, cluster } };
  const variables = listAt(exec, 'env').map((entry) => [stringAt(entry, 'name'), stringAt(entry, 'value') ?? '']);

  const child = spawn(
    command.includes('/') ? resolve(context.directory, command) : command,
    listAt(exec, 'args').map((word) => (typeof word === 'string' ? word : stringifyJson(word))),
    {
      env: { ...process.env, ...Object.fromEntries(variables), KUBERNETES_EXEC_INFO: stringifyJson(info) },
      // A plugin that prompts needs the terminal itself.
      stdio: interactive ? ['inherit', 'pipe', 'inherit'] : ['ignore', 'pipe', 'pipe'],
    },
  );
  let errors = '';
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    process.stderr.write(text);
    errors = (errors + text).slice(-keptErrorLength);
  });
  // What the plugin starts, such as a browser, may hold standard error open long after the plugin has ended.
  if (child.stderr instanceof Socket) child.stderr.unref();
  const ended = Promise.all([child.stdout ? readText(child.stdout) : '', once(child, 'exit')]);
  const [output] = await ended.catch((error: unknown) => {
    const hint = stringAt(exec, 'installHint');
    throw hint ? new Fault('NotFound', `${messageOf(error)}\n${hint}`) : error;
  });
  if (child.exitCode === 0) return credentialIn(output, command);
  throw new Error(`${command} ended with ${child.signalCode ?? `code ${child.exitCode}`}. ${errors}`);
}

function isInteractive(exec: JsonObject): boolean {
  const mode = stringAt(exec, 'interactiveMode');
  if (mode !== 'Always' || isatty(0)) return mode !== 'Never' && isatty(0);
  throw new Fault('BadRequest', 'its exec plugin has interactiveMode: Always, and standard input is no terminal.');
}

function clusterInfo({ cluster, certificateAuthority }: PluginContext): JsonObject {
  const copied = ['server', 'tls-server-name', 'insecure-skip-tls-verify', 'proxy-url', 'disable-compression'];
  const extension = listAt(cluster, 'extensions').find((entry) => stringAt(entry, 'name') === configExtension);
  return {
    ...Object.fromEntries(copied.map((field) => [field, cluster[field]])),
    'certificate-authority-data': certificateAuthority && Buffer.from(certificateAuthority).toString('base64'),
    config: valueAt(extension, 'extension'),
  };
}

/** No error quotes the output, which may hold a token. */
function credentialIn(output: string, command: string): PluginCredential {
  const printed = tryParseJson(output);
  if (printed === undefined) throw new Error(`${command} printed something other than an ExecCredential in JSON.`);
  const status = mapAt(printed, 'status');
  const [token, cert, key] = ['token', 'clientCertificateData', 'clientKeyData'].map((name) => stringAt(status, name));
  if (token || cert) return { token, cert, key };
  throw new Error(`${command} gave neither a token nor a client certificate.`);
}
