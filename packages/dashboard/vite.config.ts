import { defaultClientConditions, defineConfig } from 'vite';

export default defineConfig({
  root: 'src',
  base: '/ui/',
  resolve: { conditions: ['flotilla-source', ...defaultClientConditions] },
  build: {
    outDir: '../dist',
    emptyOutDir: true,
    // The page's Content-Security-Policy allows no data: URL.
    assetsInlineLimit: 0,
    modulePreload: false,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 700,
    license: { fileName: 'licenses.md' },
    // Most of core is schemas that the page never uses, and a bundler cannot tell that building them has no effect.
    rolldownOptions: { treeshake: { moduleSideEffects: (id) => !id.includes('/packages/core/') } },
  },
});
