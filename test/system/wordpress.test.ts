import { copyFileSync, readdirSync, utimesSync } from 'node:fs';
import { expect, it } from 'vitest';
import { findSiteOrphans } from '../support/published-site.js';
import { startWordPress } from './wordpress-site.js';

/** Uploads images and uses all but `unused`, each in a different way. It prints the id of `unused`. */
const CONTENT_SCRIPT = `
function upload_image($name, $parent_id = 0) {
  $path = wp_tempnam();
  imagejpeg(imagecreatetruecolor(640, 480), $path);
  return media_handle_sideload(['name' => "$name.jpg", 'tmp_name' => $path], $parent_id);
}
function add_post($status, $content, $metadata = []) {
  $fields = ['post_title' => 'Post', 'post_status' => $status, 'post_content' => $content, 'meta_input' => $metadata];
  return wp_insert_post(wp_slash($fields));
}
$published_id = add_post('publish', wp_get_attachment_image(upload_image('published'), 'thumbnail'));
add_post('draft', '<img src="' . wp_get_attachment_image_url(upload_image('draft-写真'), 'medium') . '">');
add_post('private', '', ['_thumbnail_id' => upload_image('featured')]);
add_post('future', '', ['layout' => json_encode(['url' => wp_get_attachment_url(upload_image('layout-写真'))])]);
upload_image('gallery', add_post('draft', '[gallery]'));
set_theme_mod('footer_image', upload_image('theme-setting'));
// Advancing the ids keeps the next one distinct from the small numbers in the default settings.
$GLOBALS['wpdb']->query('ALTER TABLE blog_posts AUTO_INCREMENT = 731');
echo upload_image('unused', $published_id);`;

it('finds exactly the unused uploads of a real WordPress site', { timeout: 180_000 }, async () => {
  const site = await startWordPress();
  const unusedId = await site.runPhp(CONTENT_SCRIPT);
  copyFileSync(`${site.root}/wp-config.php`, `${site.root}/wp-config.php.old`);
  const paths = readdirSync(site.root, { recursive: true, encoding: 'utf8' }).sort();
  // A dump states its time to the second, so files of the same second could be newer than it.
  const backdatedTime = new Date(Date.now() - 60_000);
  for (const path of paths) utimesSync(`${site.root}/${path}`, backdatedTime, backdatedTime);
  const unusedPaths = paths.filter((path) => /uploads\/.*\/unused/.test(path));
  expect(unusedPaths).toHaveLength(3);

  const withoutDump = await findSiteOrphans(site, { external: false });
  expect(withoutDump.sure).toEqual(['wp-config.php.old']);
  expect(withoutDump.why[unusedPaths[0]]).toContain('--db-dump');

  for (const dumpOptions of [[], ['--skip-extended-insert', '--complete-insert', '--hex-blob']]) {
    const dbDump = await site.dumpDatabase(...dumpOptions);
    const { sure, unsure, why } = await findSiteOrphans(site, { external: false, dbDump });
    expect(sure).toEqual(['wp-config.php.old', ...unusedPaths]);
    expect(why[unusedPaths[0]]).toContain(`attachment ${unusedId}`);
    expect(unsure.filter((path) => !/\/(?:featured|gallery|theme-setting)[^/]*\.jpg$/.test(path))).toEqual([]);
  }
});
