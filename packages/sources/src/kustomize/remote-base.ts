/** A folder in a Git repository, as a kustomization names it. */
export interface RemoteBase {
  url: string;
  ref?: string;
  path: string;
}

/** A scheme and its host; `USER@HOST:`; or GitHub, which needs neither. */
const start =
  /^(?:git::)?(?<host>file:\/\/|(?:(?:https?|ssh):\/\/)?(?:[a-z][\w-]*@)?github\.com[:/]|(?:https?|ssh):\/\/[^/]+\/|[a-z][\w-]*@[^:/]+[:/])(?<rest>[^?]+)(?:\?(?<query>.*))?$/i;

/** Where the repository's part ends, by the first rule that fits. */
const ends = [/^(.*?_git\/[^/]*)(.*)$/, /^(.*?)\/\/(.*)$/, /^(.*?\.git)($|\/.*)$/];
const afterOwnerAndName = /^([^/]+\/[^/]*)(.*)$/;

/** Reads the forms that kustomize reads. Undefined if the text is none of them. */
export function parseRemoteBase(text: string): RemoteBase | undefined {
  const { host, rest, query } = start.exec(text)?.groups ?? {};
  if (host === undefined || rest === undefined) return undefined;
  const rules = [...ends, /^file:/i.test(host) ? /^(.*)()$/ : afterOwnerAndName];
  const [, repository, path = ''] = rules.map((rule) => rule.exec(rest)).find(Boolean) ?? [];
  if (!repository) return undefined;
  const parameters = new URLSearchParams(query);
  const ref = parameters.get('ref') || parameters.get('version') || undefined;
  return { url: `${forGit(host)}${repository}`, ref, path: path.replace(/^\/+/, '') };
}

function forGit(host: string): string {
  const [, user] = /^(?:ssh:\/\/)?([\w-]+@)github\.com[:/]$/i.exec(host) ?? [];
  if (user) return `${user}github.com:`;
  if (/^github\.com[:/]$/i.test(host)) return 'https://github.com/';
  return host.includes('://') ? host : `${host.slice(0, -1)}:`;
}

export const isWebUrl = (text: string) => /^https?:\/\//i.test(text);

/** What a URL under `resources` is, if its form tells. */
export function kindOfUrl(url: string): 'file' | 'repository' | undefined {
  const path = url.replace(/^\w+:\/\/[^/]*|[?#].*$/g, '');
  if (/\.(ya?ml|json)$/i.test(path)) return 'file';
  return /\.git($|\/)|\/\/|\/_git\//.test(path) ? 'repository' : undefined;
}
