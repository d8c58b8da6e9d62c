export { formatYaml } from './format.ts';
export { parseYaml, readManifests, readText, type ParsedManifest } from './read.ts';
