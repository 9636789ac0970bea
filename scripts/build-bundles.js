// Bundles the modules of the command line into one file, and those of each kind of worker thread into another: Node
// takes longer to find and link some 200 modules than to check a short list. Each still runs only when first imported.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { writeCodeCache } from '../dist/util/code-cache.js';
import { readBundledLicences } from './bundled-licences.js';

const root = fileURLToPath(new URL('..', import.meta.url));

/** The small packages that nearly every run loads. All others are required from node_modules when they are needed. */
const BUNDLED_PACKAGE =
  /^(?:@exodus\/bytes|csv-parse|csv-stringify|encoding-sniffer|entities|ipaddr\.js|lru-cache|mime-types|p-limit|yargs-parser)(?:\/|$)/;

const resolveImports = {
  name: 'resolve-imports',
  setup({ onResolve }) {
    onResolve({ filter: /./ }, ({ path, resolveDir, importer, kind }) => {
      if (kind === 'entry-point' || /[\\/]node_modules[\\/]/.test(importer.replace(root, '/'))) return undefined;
      // When it sees that our modules are of `"type": "module"`, esbuild takes every package for CommonJS, and so loses
      // the default export of one that is not. It does not look at the package of a path that a plugin gives.
      if (path.startsWith('.')) return { path: join(resolveDir, path) };
      return BUNDLED_PACKAGE.test(path) ? undefined : { external: true };
    });
  },
};

const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    cli: 'dist/cli/main.js',
    thread: 'dist/downloader/threads/worker-thread.js',
    'audit-thread': 'dist/audit/audit-worker-thread.js',
    'csv-thread': 'dist/exporters/results-csv/csv-worker-thread.js',
  },
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  platform: 'node',
  // An ES module would load every package that it imports at once, whether or not the command needs it.
  format: 'cjs',
  // A script that is loaded from a code cache cannot call `import()`.
  supported: { 'dynamic-import': false },
  plugins: [resolveImports],
  // util/package.js finds the package's root relative to its own URL, so the bundle gives it that URL.
  define: { 'import.meta.url': 'programUrl' },
  banner: {
    js: "'use strict';\nconst programUrl = new URL('util/package.js', require('node:url').pathToFileURL(__filename)).href;",
  },
  metafile: true,
  write: false,
});

for (const { path, text } of outputFiles) writeFileSync(path, escapeNonAscii(text));
writeFileSync(join(root, 'dist/bundled-licences.txt'), readBundledLicences(metafile, root).join('\n---\n\n'));
// A worker thread starts after `tuneV8` has changed the V8 flags, so V8 would reject a cache for its bundle.
writeCodeCache(join(root, 'dist/cli.cjs'));

/** esbuild leaves such characters in patterns, and one of them makes Node decode the whole file to UTF-16. */
function escapeNonAscii(code) {
  return code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
