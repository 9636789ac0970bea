import {
  existsSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import serveStatic from 'serve-static';
import { describe, expect, it } from 'vitest';
import { type FileAction, quarantine, restore } from '../../../src/index.js';
import { openLedger } from '../../../src/storage/ledger.js';
import { readTree } from '../../support/file-tree.js';
import { type Handler, html, type Routes, reply } from '../../support/http-server.js';
import { createTempDirectory, runProgram } from '../../support/program.js';
import { findSiteOrphans, publish } from '../../support/published-site.js';

const TREE = {
  'www/index.html': html('Home', 'used.zip'),
  'www/used.zip': 'used',
  'www/a.zip': 'a',
  'www/old/b.zip': 'b',
  'www/old/c.png': 'c',
  'www/mail.php': '<?php',
};
const MOVE_OPTIONS = { to: '../quarantine', yes: true };

/** Publishes `www` of a tree, and runs an orphan search on it. */
async function searchSite(tree = {}, routes: Routes = {}, options = {}) {
  const site = await publish({ ...TREE, ...tree }, routes, 'www');
  const [documentRoot, out] = [`${site.root}/www`, createTempDirectory()];
  await findSiteOrphans(site, { files: documentRoot, out, ...options });
  return { site, documentRoot, out };
}

function getStatuses(actions: FileAction[]): Record<string, string> {
  return Object.fromEntries(actions.map(({ path, status }) => [path, status]));
}

describe('quarantine and restore', () => {
  it('is a dry run without --yes, moves only sure orphans with it, and restores the exact tree', async () => {
    const { site, documentRoot, out } = await searchSite();
    const originalTree = readTree(site.root);
    const dryRun = await runProgram(['quarantine', out, '--to', '../quarantine']);
    expect(dryRun).toMatchObject({ code: 0, stdout: expect.stringMatching(/^would move\ta.zip\n/) });
    expect([readTree(site.root), existsSync(`${site.root}/quarantine`)]).toEqual([originalTree, false]);

    const { files } = await quarantine(out, MOVE_OPTIONS);
    expect(files.map(({ destination }) => readFileSync(destination, 'utf8'))).toEqual(['a', 'b', 'c']);
    expect(Object.keys(readTree(documentRoot))).toEqual(['index.html', 'mail.php', 'used.zip']);
    expect((await quarantine(out, MOVE_OPTIONS)).files).toEqual([]);

    rmSync(`${documentRoot}/old`, { recursive: true });
    await expect(restore(out, { paths: ['a.zip', 'ol'] })).rejects.toThrow('No file in quarantine has the path "ol"');
    expect((await runProgram(['restore', out, 'old/'])).stdout).toBe('restored\told/b.zip\nrestored\told/c.png\n');
    expect(getStatuses(await restore(out))).toEqual({ 'a.zip': 'restored' });
    expect(readTree(site.root)).toEqual(originalTree);
  });

  it('skips files that changed, were linked or were added to the keep list since the run', async () => {
    const tree = { 'www/kept.html': html('Kept', 'd.zip'), 'www/d.zip': 'd', 'www/e.zip': 'e' };
    const keepList = `${createTempDirectory()}/keep.txt`;
    writeFileSync(keepList, '');
    const { documentRoot, out } = await searchSite(tree, {}, { keepList });
    writeFileSync(keepList, 'kept.html');
    utimesSync(`${documentRoot}/a.zip`, 1000, 1000);
    rmSync(`${documentRoot}/e.zip`);
    writeFileSync(`${documentRoot}/index.html`, html('Home', 'old/b.zip'));
    expect((await quarantine(out, MOVE_OPTIONS)).files).toMatchObject([
      { path: 'a.zip', status: 'skipped', detail: expect.stringContaining('changed') },
      { path: 'd.zip', status: 'skipped', detail: expect.stringContaining('links to it') },
      { path: 'e.zip', status: 'skipped', detail: 'It no longer exists.' },
      { path: 'kept.html', status: 'skipped', detail: expect.stringContaining('keep list') },
      { path: 'old/b.zip', status: 'skipped', detail: expect.stringContaining('links to it') },
      { path: 'old/c.png', status: 'moved' },
    ]);
  });

  it('restores only the file without which a page fails, and does not move it again', async () => {
    let requiredPath = import.meta.filename;
    const report: Handler = (request, response) => reply(existsSync(requiredPath) ? 200 : 404)(request, response);
    const tree = { 'www/index.html': html('Home', 'used.zip', 'report') };
    const { documentRoot, out } = await searchSite(tree, { '/report': report });
    requiredPath = `${documentRoot}/old/b.zip`;
    const { files } = await quarantine(out, MOVE_OPTIONS);
    expect(getStatuses(files)).toEqual({ 'a.zip': 'moved', 'old/b.zip': 'restored', 'old/c.png': 'moved' });
    expect(existsSync(requiredPath)).toBe(true);
    expect((await quarantine(out, MOVE_OPTIONS)).files).toMatchObject([
      { path: 'old/b.zip', status: 'skipped', detail: expect.stringContaining('/report does not work without it') },
    ]);
  });

  it('refuses a destination that the site serves', async () => {
    const tree = { 'www/shared': { link: '../shared' }, 'shared/': '', 'media/': '', 'aliased/': '' };
    let serveAlias: Handler = reply(404);
    const { site, out } = await searchSite(
      tree,
      {
        '*': (request, response) => serveAlias(request, response),
        '/': TREE['www/index.html'],
        '/used.zip': 200,
      },
      { map: '/media=../media' },
    );
    const serve = serveStatic(`${site.root}/aliased`);
    serveAlias = (request, response) => serve(request, response, () => reply(404)(request, response));
    symlinkSync('www', `${site.root}/link`);
    const originalTree = readTree(site.root);
    for (const to of ['trash', '.', '../link/new', '../shared/new', '../media/new', '../public_html/new']) {
      await expect(quarantine(out, { to }), to).rejects.toThrow('--to cannot be');
    }
    await expect(quarantine(out, { to: '../aliased/new', yes: true })).rejects.toThrow('served a file from it');
    expect(readTree(site.root)).toEqual(originalTree);
  });

  it('moves a symlink itself, and not its target', async () => {
    const { site, documentRoot, out } = await searchSite({ 'www/link.zip': { link: 'used.zip' } });
    expect(getStatuses((await quarantine(out, MOVE_OPTIONS)).files)['link.zip']).toBe('moved');
    expect(readTree(site.root)['www/used.zip']).toBe('used');
    await restore(out);
    expect(readlinkSync(`${documentRoot}/link.zip`)).toBe('used.zip');
  });

  it('moves nothing while the site does not work', async () => {
    const { documentRoot, out } = await searchSite();
    rmSync(`${documentRoot}/index.html`);
    await expect(quarantine(out, MOVE_OPTIONS)).rejects.toThrow('No file was moved');
    expect(existsSync(`${documentRoot}/a.zip`)).toBe(true);
  });

  it('never replaces a file, and keeps the journal when the run is pruned', async () => {
    const { site, documentRoot, out } = await searchSite();
    const [moved] = (await quarantine(out, MOVE_OPTIONS)).files;
    writeFileSync(`${documentRoot}/a.zip`, 'new');
    await findSiteOrphans(site, { files: documentRoot, out, keep: 1 });
    expect(getStatuses(await restore(out))).toEqual({
      'a.zip': 'failed',
      'old/b.zip': 'restored',
      'old/c.png': 'restored',
    });
    expect([`${documentRoot}/a.zip`, moved.destination].map((path) => readFileSync(path, 'utf8'))).toEqual([
      'new',
      'a',
    ]);
  });

  it('locates the files of moves that were journaled and not confirmed', async () => {
    const { site, documentRoot, out } = await searchSite();
    const originalTree = readTree(site.root);
    const [moved] = (await quarantine(out, MOVE_OPTIONS)).files;
    renameSync(moved.destination, `${documentRoot}/a.zip`);
    openLedger(out).exec("UPDATE quarantine_moves SET state = 'moving'").close();
    expect(getStatuses(await restore(out))).toEqual({ 'old/b.zip': 'restored', 'old/c.png': 'restored' });
    expect(readTree(site.root)).toEqual(originalTree);
  });
});
