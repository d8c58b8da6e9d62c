/**
 * The executable. Most of a short command's time goes into loading modules and compiling them, so this is CommonJS,
 * and runs the bundled `main.ts` from V8's cache. `scripts/bundle-main.ts` writes both files.
 */
import fs = require('node:fs');
import vm = require('node:vm');

const filename = `${__dirname}/main.js`;
// Only the Node that made a cache can be trusted with it. Any other compiles the script.
const cache = `${filename}.${process.version}-${process.platform}-${process.arch}.cache`;
const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;

new vm.Script(fs.readFileSync(filename, 'utf8'), { filename, cachedData }).runInThisContext()(
  require,
  (module: string) => import(module),
);
