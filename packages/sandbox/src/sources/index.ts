/** Real servers of sources on loopback, for tests and benchmarks. Each keeps its files in a folder that it is given. */
export { startChartRepository, type ChartRepository } from './chart-repository.ts';
export { Repository, startGitServer, type GitServer } from './git-server.ts';
export { startRegistry, type Registry } from './registry.ts';
export { startSshServer, type SshServer } from './ssh-server.ts';
export { login, startWebServer, type WebServer } from './web-server.ts';
