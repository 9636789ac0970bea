import { writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { html, reply } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';
import { findSiteOrphans, publish } from '../support/published-site.js';

const UPLOADS = 'wp-content/uploads/2024/05';
const WORDPRESS_TREE = {
  'index.html': `${html('Home')}<img src="/${UPLOADS}/shown-300x200.jpg">`,
  'wp-settings.php': '<?php',
  'wp-includes/js/unused.js': 'load("uploads/" + name + ".jpg")',
  'wp-content/themes/current/style.css': '',
  'wp-content/themes/former/style.css': '',
  [`${UPLOADS}/shown.jpg`]: 'x',
  [`${UPLOADS}/shown-300x200.jpg`]: 'x',
  [`${UPLOADS}/shown-300x200.jpg.webp`]: 'x',
  [`${UPLOADS}/spare.jpg`]: 'x',
  [`${UPLOADS}/spare-custom.jpg`]: 'x',
};
const SPARE_PATHS = [`${UPLOADS}/spare-custom.jpg`, `${UPLOADS}/spare.jpg`];
const WORDPRESS_DUMP = `
CREATE TABLE x_comments (comment_ID int, comment_content text);
CREATE TABLE x_termmeta (meta_id int, term_id int, meta_key text, meta_value text);
CREATE TABLE x_usermeta (umeta_id int, user_id int, meta_key text, meta_value text);
CREATE TABLE x_options (option_id int, option_name text, option_value text);
CREATE TABLE x_postmeta (meta_id int, post_id int, meta_key text, meta_value text);
CREATE TABLE x_posts (ID int, post_content text, post_parent int, guid text, post_type text, post_content_filtered text);
INSERT INTO x_options VALUES (12,'stylesheet','current'),(13,'posts_per_page','12'),(14,'widget','a:12:{s:12:"2024-12-12";}');
INSERT INTO x_postmeta VALUES (1,11,'_wp_attached_file','2024/05/shown.jpg'),(2,12,'_wp_attached_file','2024/05/spare.jpg'),
  (3,12,'_wp_attachment_metadata','a:1:{s:4:"file";s:16:"spare-custom.jpg";}'),(12,12,'optimized','2024/05/spare.jpg 12');
INSERT INTO x_posts VALUES (12,'',5,'http://a.test/${UPLOADS}/spare.jpg','attachment','');
`;

const quote = (text: string) => `'${text.replace(/['\\]/g, '\\$&')}'`;
const insertPost = (id: number, content: string) =>
  `INSERT INTO x_posts VALUES (${id},${quote(content)},0,'','post','');`;
const insertMetadata = (key: string, value: string) => `INSERT INTO x_postmeta VALUES (9,5,'${key}',${quote(value)});`;

function writeDump(content: string | Buffer): string {
  const path = `${createTempDirectory()}/dump.sql`;
  writeFileSync(path, content);
  return path;
}

/** Publishes `tree`, and searches it with a dump that is written afterwards. */
async function findWithDump(tree: object, dump: string | Buffer) {
  const site = await publish(tree);
  return findSiteOrphans(site, { dbDump: writeDump(dump), external: false });
}

describe('WordPress without a dump', () => {
  it('omits its own files and the sizes of a used image, and is sure only of backups', async () => {
    const extraFiles = { 'wp-config.php.bak': 'x', 'site.sql': "'old.png'", 'old.png': 'x' };
    const { sure, unsure, why } = await findSiteOrphans(await publish({ ...WORDPRESS_TREE, ...extraFiles }));
    expect(sure).toEqual(['site.sql', 'wp-config.php.bak']);
    expect(why['site.sql']).toContain('Security risk');
    expect(unsure).toEqual(['old.png', ...SPARE_PATHS]);
    for (const path of unsure) expect(why[path]).toContain('Give --db-dump');
  });

  it('has a complete crawl although its API and administration are closed', async () => {
    const paths = ['/wp-json/', '/?rest_route=/', '/xmlrpc.php?rsd', '/wp-admin/post.php'];
    const site = await publish(
      { 'index.html': html('Home', ...paths), 'robots.txt': 'User-agent: *\nDisallow: /wp-admin/' },
      Object.fromEntries(paths.map((path) => [path, reply(403)])),
    );
    expect((await findSiteOrphans(site, { obeyRobots: true })).summary.orphans.doubts).toEqual([]);
  });
});

describe('WordPress with a dump', () => {
  it("counts neither an attachment's own rows nor a base URL, and names the attachment and the inactive theme", async () => {
    const baseUrls = String.raw`<script>a = ["/wp-content/uploads/*", "\/wp-content\/uploads\/2024\/05\/shown.jpg"]</script>`;
    const tree = { ...WORDPRESS_TREE, 'index.html': `${WORDPRESS_TREE['index.html']}<p>Welcome</p>${baseUrls}` };
    const { sure, unsure, why, summary } = await findWithDump(tree, gzipSync(WORDPRESS_DUMP));
    expect({ sure, unsure }).toEqual({ sure: SPARE_PATHS, unsure: [] });
    expect(why[`${UPLOADS}/spare.jpg`]).toContain('attachment 12');
    const inactive = summary.orphans.applications[0].directories.filter(({ isInactive }) => isInactive);
    expect(inactive.map(({ path }) => path)).toEqual(['wp-content/themes/former']);
  });

  it.each([
    ['a featured image', insertMetadata('_thumbnail_id', '12')],
    ['a serialized id', insertMetadata('slides', 'a:1:{i:0;s:2:"12";}')],
    ['an image class', insertPost(6, '<img class="wp-image-12">')],
    ['a gallery of ids', insertPost(6, '[gallery ids="3,12"]')],
    ["a gallery of a post's uploads", insertPost(5, '[gallery columns="2"]')],
    ['a size that has no file', insertPost(6, '<img src="/media/spare-64x64.jpg">')],
    ['nested JSON', insertMetadata('layout', String.raw`"{\"u\":\"05\\\/sp\\u0061re.jpg\"}"`)],
    ['Base64', insertPost(6, `[raw]${btoa(encodeURIComponent('<img src="/2024/05/spare.jpg">'))}[/raw]`)],
    ["a plugin's table", 'INSERT INTO x_slides (id, image) VALUES (1,12);'],
  ])('keeps the files of an attachment for %s', async (_, statement) => {
    const { sure } = await findWithDump({ ...WORDPRESS_TREE, 'stray.png': 'x' }, WORDPRESS_DUMP + statement);
    expect(sure).toEqual(['stray.png']);
  });

  it("keeps what a theme names and what is in a plugin's directory", async () => {
    const { sure, why } = await findWithDump(
      {
        ...WORDPRESS_TREE,
        'wp-content/themes/current/header.php':
          '<?php wp_get_attachment_image(12); echo "/flags/$code.png", "logo.png";',
        'flags/fr.png': 'x',
        [`${UPLOADS}/logo.png`]: 'x',
        [`${UPLOADS}/stray.png`]: 'x',
        'wp-content/uploads/forms/entry.png': 'x',
      },
      WORDPRESS_DUMP,
    );
    expect(sure).toEqual([`${UPLOADS}/stray.png`]);
    expect(why['wp-content/uploads/forms/entry.png']).toContain('a plugin manages its directory');
  });

  it.each([
    ['lacks a table', {}, WORDPRESS_DUMP.replace(/.*x_termmeta.*/, ''), 'lacks its table termmeta'],
    ['lacks a site of the network', { 'wp-content/uploads/sites/2/a.png': 'x' }, WORDPRESS_DUMP, 'table 2_posts'],
    ['is of another site', {}, WORDPRESS_DUMP.replace('shown.jpg', 'other.jpg'), 'does not match'],
    ['may be of a second copy', { 'old/wp-settings.php': '<?php' }, WORDPRESS_DUMP, 'does not match'],
    ['is older than the files', {}, `${WORDPRESS_DUMP}-- Dump completed on 2020-01-02  3:04:05\n`, 'newer than'],
  ])('is sure of no upload if the dump %s', async (_, extraFiles, dump, reason) => {
    const { sure, why } = await findWithDump({ ...WORDPRESS_TREE, ...extraFiles }, dump);
    expect(sure).toEqual([]);
    expect(why[`${UPLOADS}/spare-custom.jpg`]).toContain(reason);
  });
});

it.each([
  [
    'Drupal',
    'core/lib/Drupal.php',
    'sites/default/files',
    'styles/wide/public/a/used.png.webp',
    'file_managed file_usage node',
  ],
  [
    'Joomla',
    'administrator/manifests/files/joomla.xml',
    'images',
    'a/thumbs/used_200x100.png',
    'content modules menu extensions categories',
  ],
  ['MediaWiki', 'img_auth.php', 'images', 'thumb/a/ab/used.png/99px-used.png', 'page image oldimage imagelinks'],
])('recognizes %s', async (name, marker, uploadDirectory, derivedPath, tables) => {
  const directory = `${uploadDirectory}/${name === 'MediaWiki' ? 'a/ab' : 'a'}`;
  const site = await publish({
    'index.html': html('Home'),
    [marker]: 'x',
    [`${directory}/used.png`]: 'x',
    [`${directory}/stray.png`]: 'x',
    [`${uploadDirectory}/${derivedPath}`]: 'x',
  });
  expect((await findSiteOrphans(site)).sure).toEqual([]);
  const dump = tables.split(' ').map((table) => `INSERT INTO p_${table} VALUES ('used.png');`);
  const { sure, summary } = await findSiteOrphans(site, { dbDump: writeDump(dump.join('\n')) });
  expect(sure).toEqual([`${directory}/stray.png`]);
  expect(summary.orphans.applications).toMatchObject([{ name, root: '.' }]);
});

describe('--db-dump on any site', () => {
  it('is needed for the uploads of code that connects to a database', async () => {
    const tree = {
      'index.html': html('Home'),
      'db.php': '<?php new mysqli($host);',
      'uploads/a.png': 'x',
      'b.png': 'x',
    };
    const { sure, why } = await findSiteOrphans(await publish(tree));
    expect(sure).toEqual(['b.png']);
    expect(why['uploads/a.png']).toContain('Give --db-dump');
    expect((await findWithDump(tree, 'CREATE TABLE t (a int);')).sure).toEqual(['b.png', 'uploads/a.png']);
  });

  it('finds names in any encoding, names without an extension, and directories', async () => {
    const names = ['café 1.png', 'crème.png', 'thé.png', 'a&b.png', 'x y.png', 'f3a9.png', 'album/1.png', 'stray.png'];
    const tree = { 'index.html': html('Home'), ...Object.fromEntries(names.map((name) => [`media/${name}`, 'x'])) };
    const dump = Buffer.concat([
      Buffer.from(
        "INSERT INTO t VALUES ('See café 1.png.','thÃ©.png','a&amp;b.png','x%20y.png','f3a9','{g}album{/g}');",
      ),
      Buffer.from("INSERT INTO t VALUES ('crème.png','astray.png');", 'latin1'),
    ]);
    expect((await findWithDump(tree, dump)).sure).toEqual(['media/stray.png']);
  });

  it.each([
    ['is not SQL', 'name,url\n', 'has no CREATE TABLE'],
    ['is truncated', "INSERT INTO t VALUES ('a", 'is truncated'],
  ])('refuses a file that %s', async (_, dump, message) => {
    await expect(findWithDump({ 'index.html': html('Home') }, dump)).rejects.toThrow(message);
  });
});
