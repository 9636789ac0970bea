import { rmSync } from 'node:fs';
import serveStatic from 'serve-static';
import { onTestFinished } from 'vitest';
import { findOrphans } from '../../src/index.js';
import { writeTree } from './file-tree.js';
import { reply, startSite } from './http-server.js';

/** Writes a tree and serves it as a static host does. `routes` take precedence, by path with its query. */
export async function publish(tree, routes = {}, documentRoot = '') {
  const root = writeTree(tree);
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const serve = serveStatic(`${root}/${documentRoot}`, { dotfiles: 'allow', extensions: ['html'] });
  const site = await startSite({
    '*': (request, response) => serve(request, response, () => reply(404)(request, response)),
    ...routes,
  });
  return { ...site, root };
}

/** Finds a published site's orphans: `sure` and `unsure` are paths, and `why` maps each path to its reason. */
export async function findSiteOrphans(site, options = {}, start = '/') {
  const run = findOrphans(site.origin + start, { files: site.root, ...options });
  const rows = [];
  for await (const row of run) rows.push(row);
  const getPaths = (expected) => rows.filter(({ certainty }) => certainty === expected).map(({ path }) => path);
  const why = Object.fromEntries(rows.map((row) => [row.path, row.why]));
  return { ...(await run.finish()), rows, sure: getPaths('orphan'), unsure: getPaths('unsure'), why };
}
