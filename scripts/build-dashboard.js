// Bundles src/dashboard into one page that loads nothing else. The server sends it, and report.html is a copy of it.

import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { readBundledLicences } from './bundled-licences.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const read = (...path) => readFileSync(join(root, ...path), 'utf8');

const { outputFiles, metafile } = buildSync({
  absWorkingDir: root,
  entryPoints: ['src/dashboard/main.tsx', 'src/dashboard/styles/main.css'],
  outdir: 'dist/dashboard',
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome114', 'firefox125', 'safari17'],
  metafile: true,
  write: false,
});
const [script, style] = ['.js', '.css'].map((end) => outputFiles.find(({ path }) => path.endsWith(end)).text);

const computeCspHash = (text) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
const policy = [
  "default-src 'none'",
  `script-src ${computeCspHash(script)}`,
  `style-src ${computeCspHash(style)}`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
];

const licences = readBundledLicences(metafile, root).map((licence) => licence.replaceAll('--', ''));

// The body is left open, for report.html to add its summary and data.
const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>linkledger</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(read('src/dashboard/icon.svg'))}">
<style>${style}</style>
<script type="module">${script}</script>
<!-- The script includes Preact and parts of D3, under these licences:\n\n${licences.join('\n')}-->
<body>
<div id="app"></div>
<noscript>The views of this page need JavaScript.</noscript>
`;

mkdirSync(join(root, 'dist/dashboard'), { recursive: true });
writeFileSync(join(root, 'dist/dashboard/index.html'), page);
