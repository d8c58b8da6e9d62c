export { formatYaml } from './format.ts';
export { parseYaml, readManifests, readText, type Manifest } from './read.ts';
