// Measures `orphans --db-dump` on a generated WordPress dump with 5,000 attachments, of which half are used.
// usage: node bench/database-dump.js [megabytes] [directory that keeps the generated files]
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { findOrphans } from '../dist/index.js';

const ATTACHMENT_COUNT = 5000;
const FIRST_ATTACHMENT_ID = 100_000;
const ROWS_PER_STATEMENT = 100;
const UPLOAD_DIRECTORY = 'wp-content/uploads/2024/05';
const SCHEMA = `
CREATE TABLE wp_comments (comment_ID int, comment_content text);
CREATE TABLE wp_options (option_id int, option_name text, option_value text);
CREATE TABLE wp_termmeta (meta_id int, meta_key text, meta_value text);
CREATE TABLE wp_usermeta (umeta_id int, meta_key text, meta_value text);
CREATE TABLE wp_postmeta (meta_id int, post_id int, meta_key text, meta_value text);
CREATE TABLE wp_posts (ID int, post_content text, post_content_filtered text, post_parent int, post_type text);
`;
const PARAGRAPH = String.raw`<p class=\"lead\">The council\'s report covers 12 districts, and the full text follows below. Comments are open.</p>\n`;

/** Returns the rows of a revision that shows a used attachment, and of its page builder layout. */
function formatRevision(index) {
  const url = `https://blog.test/${UPLOAD_DIRECTORY}/photo-${(index * 2) % ATTACHMENT_COUNT}.jpg`;
  const postId = 1_000_000 + index;
  const layout = JSON.stringify(JSON.stringify({ type: 'image', url }).replaceAll('/', '\\/')).slice(1, -1);
  return {
    post: `(${postId},'${PARAGRAPH.repeat(30)}<img src=\\"${url}\\">','',0,'revision')`,
    metadata: `(${postId},${postId},'layout','${layout}'),(${postId},${postId},'_edit_lock','1714550000:1')`,
  };
}

function writeSite(root, dumpPath, byteLimit) {
  const partialPath = `${dumpPath}.partial`;
  mkdirSync(`${root}/${UPLOAD_DIRECTORY}`, { recursive: true });
  writeFileSync(`${root}/wp-settings.php`, '<?php');
  writeFileSync(`${root}/index.php`, '<?php');
  writeFileSync(partialPath, SCHEMA);
  for (let index = 0; index < ATTACHMENT_COUNT; index++) {
    writeFileSync(`${root}/${UPLOAD_DIRECTORY}/photo-${index}.jpg`, 'x');
    const values = `${index},${FIRST_ATTACHMENT_ID + index},'_wp_attached_file','2024/05/photo-${index}.jpg'`;
    appendFileSync(partialPath, `INSERT INTO wp_postmeta VALUES (${values});\n`);
  }
  for (let byteCount = 0, index = 0; byteCount < byteLimit; ) {
    const rows = Array.from({ length: ROWS_PER_STATEMENT }, () => formatRevision(index++));
    const statements =
      `INSERT INTO wp_posts VALUES ${rows.map((row) => row.post)};\n` +
      `INSERT INTO wp_postmeta VALUES ${rows.map((row) => row.metadata)};\n`;
    appendFileSync(partialPath, statements);
    byteCount += statements.length;
  }
  renameSync(partialPath, dumpPath);
}

const [megabytes = '1000', parentDirectory = tmpdir()] = process.argv.slice(2);
const directory = `${parentDirectory}/linkledger-dump-${megabytes}`;
const [files, dbDump] = [`${directory}/www`, `${directory}/dump.sql`];
if (!existsSync(dbDump)) writeSite(files, dbDump, Number(megabytes) * 1e6);

const server = createServer((request, response) => {
  response.writeHead(request.url === '/' ? 200 : 404, { 'content-type': 'text/html' });
  response.end('<title>Blog</title><p>Welcome</p>');
}).listen(0, '127.0.0.1');
await once(server, 'listening');
const startMs = performance.now();
const { summary } = await findOrphans(`http://127.0.0.1:${server.address().port}/`, { files, dbDump }).finish();
const seconds = ((performance.now() - startMs) / 1000).toFixed(1);
const peakMegabytes = Math.round(process.resourceUsage().maxRSS / 1024);
console.log(`${megabytes} MB: ${seconds} s, peak RSS ${peakMegabytes} MiB, ${summary.orphans.orphan.count} orphans`);
server.close();
