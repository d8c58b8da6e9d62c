import { TestRunner } from 'vitest';

/**
 * A file starts its hubs and servers as it is loaded, but vitest calls no `afterAll` of a file whose tests are all skipped,
 * or that throws as it is loaded. This runner calls them.
 */
export default class CleaningRunner extends TestRunner {
  /** The hooks at the top level of the file that is being run. */
  #hooks;

  async importFile(path, source) {
    if (source === 'collect') {
      const top = TestRunner.getCurrentSuite();
      this.#hooks = TestRunner.getSuiteHooks(await top.collect(top.file));
    }
    return super.importFile(path, source);
  }

  async onBeforeRunSuite(suite) {
    await super.onBeforeRunSuite(suite);
    const willRun = suite.mode === 'run' && suite.result?.state !== 'fail';
    if (suite !== suite.file || willRun) return;
    for (const hook of this.#hooks?.afterAll.splice(0).reverse() ?? []) await hook(suite);
  }
}
