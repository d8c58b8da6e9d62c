export { formatYaml } from './format.ts';
export { parseYaml, readManifests, type Manifest } from './read.ts';
