import { deflateSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { html, reply } from '../support/http-server.js';
import { findSiteOrphans, publish } from '../support/published-site.js';

const PAGE_PATHS = ['a.html', 'b.html', 'c.html'];
const sendImage = reply(200, 'x', { 'content-type': 'image/png' });
const createScript = (code) => `<script>${code}</script>`;
const encodeBase64 = (text) => Buffer.from(text).toString('base64url');

/** Asserts that exactly `unusedPaths` are certain orphans and that `expectedPaths` are unsure. Returns the reasons. */
async function expectUnsurePaths(
  markup,
  tree,
  expectedPaths,
  { routes = {}, unusedPaths = ['attic/unused.png'] } = {},
) {
  const files = Object.fromEntries([...expectedPaths, ...unusedPaths].map((path) => [path, 'x']));
  const pages = Object.fromEntries(PAGE_PATHS.map((path) => [path, html(path)]));
  const site = await publish(
    {
      'index.html': `${html('Home', ...PAGE_PATHS)}<p>Opening hours and prices</p>${markup}`,
      ...pages,
      ...files,
      ...tree,
    },
    routes,
  );
  const { sure, unsure, why } = await findSiteOrphans(site, { external: false });
  expect(sure).toEqual(unusedPaths);
  expect(unsure).toEqual(expect.arrayContaining(expectedPaths));
  return why;
}

describe('a file is unsure when a loaded descriptor implies it', () => {
  const largeModel = Buffer.concat([Buffer.from('glTF\0\0{"images":[{"uri":"wood.png"}]}'), Buffer.alloc(5 * 2 ** 20)]);

  it.each([
    ['scans/map.dzi', '<Image TileSize="254" Format="jpg"/>', ['scans/map_files/9/0_1.jpg']],
    ['scans/map.xml', '<Image TileSize="254" Format="jpg"/>', ['scans/map_files/9/0_1.jpg']],
    ['scans/remote.dzi', '<Image Url="/store/pyramid/" Format="jpg"/>', ['store/pyramid/9/0_1.jpg']],
    ['iiif/p1/info.json', '{}', ['iiif/p1/0,0,512,512/256,/0/default.jpg', 'iiif/p1/full/max/0/default.jpg']],
    ['zoom/ImageProperties.xml', '<IMAGE_PROPERTIES/>', ['zoom/TileGroup0/1-0-0.jpg']],
    ['tms/tilemapresource.xml', '<TileMap/>', ['tms/3/2/1.png']],
    ['city/tileset.json', '{}', ['city/subtrees/0.0.0.subtree']],
    ['video/main.m3u8', '#EXTM3U\n#EXT-X-KEY:URI="enc.bin"\npart0.ts?v=1\n', ['video/part0.ts', 'video/enc.bin']],
    ['video/main.mpd', '<SegmentTemplate media="$RepresentationID$-$Time$.m4s"/>', ['video/audio=128000-96256.m4s']],
    ['models/chair.gltf', '{"buffers":[{"uri":"mesh%20data.bin"}]}', ['models/mesh data.bin']],
    ['models/table.glb', largeModel, ['models/wood.png']],
    ['geo/roads.shp', 'x', ['geo/roads.shx', 'geo/roads.prj', 'geo/roads.cpg']],
    ['app/engine.js', 'start()', ['app/engine.wasm', 'app/engine.data', 'app/engine_bg.wasm']],
    ['pagefind/pagefind.js', 'start()', ['pagefind/fragment/en_1a2b.pf_fragment']],
  ])('%s', async (descriptorPath, content, impliedPaths) => {
    await expectUnsurePaths(
      createScript(`openTestSource("${descriptorPath}")`),
      { [descriptorPath]: content },
      impliedPaths,
    );
  });

  it('but not when the descriptor is unused', async () => {
    const unusedPaths = ['geo/roads.shp', 'geo/roads.shx', 'old.dzi', 'old_files/0/0_0.jpg'];
    await expectUnsurePaths('', {}, [], { unusedPaths });
  });
});

describe('an original is unsure', () => {
  it.each([
    ['files/styles/large/public/2024/campus.jpg.webp', ['files/2024/campus.jpg']],
    ['up/apple-jpg.webp', ['up/apple.jpg']],
    ['up/pear-300x200.webp', ['up/pear.jpg']],
    ['up/lake-e1700000000000-1024x683.jpg', ['up/lake.jpg', 'up/lake-scaled.jpg', 'up/lake-e1700000000000.jpg']],
    ['up/report-pdf-212x300.jpg', ['up/report.pdf']],
    ['image/cache/catalog/shoe-100x100.jpg', ['image/catalog/shoe.jpg']],
    ['fileadmin/_processed_/1/a/csm_team_0123456789.jpg', ['fileadmin/upload/team.jpg']],
    ['images/thumb/a/ab/Map.svg/300px-Map.svg.png', ['images/a/ab/Map.svg']],
  ])('when a page uses the generated file %s', async (path, originalPaths) => {
    await expectUnsurePaths(`<img src="/${path}">`, { [path]: 'x' }, originalPaths);
  });

  it.each([
    ['/img/100x50xlogo.png.pagespeed.ic.Ab3-x_9.webp', ['img/logo.png']],
    ['/A.css,,_one.css+css,,_two.css,Mcc.Ab3.css.pagespeed.cf.Zz9.css', ['css/one.css', 'css/two.css']],
    ['/js/one.js+two.js.pagespeed.jc.Ab3.js', ['js/one.js', 'js/two.js']],
    ['/js/one,two.js', ['js/one.js', 'js/two.js']],
    ['/min/f=js/one.js,js/two.js', ['js/one.js', 'js/two.js']],
    [`/_static/??-${deflateSync('/js/one.js,/js/two.js').toString('base64')}`, ['js/one.js', 'js/two.js']],
    ['/photos/cat.jpg/m/300x200', ['photos/cat.jpg']],
    ['/r/cat_q80_square.webp', ['photos/cat.jpg']],
    [`/insecure/rs:fit:300/${encodeBase64('local:///photos/cat.jpg')}.webp`, ['photos/cat.jpg']],
  ])('when the server derives %s from it', async (url, originalPaths) => {
    await expectUnsurePaths(`<img src="${url}">`, {}, originalPaths, { routes: { [url]: sendImage } });
  });

  it.each([
    'https://cdn.test/v1/photos/cat-300x200.webp',
    'https://cdn.test/photos/cat.jpg@webp',
    'https://cdn.test/photos/xcat.jpg.pagespeed.ic.Ab3.webp',
    'https://cdn.test/?url=example.test/photos/cat.jpg&w=300',
    `https://cdn.test/${encodeBase64('{"key":"photos/cat.jpg"}')}`,
  ])('when a CDN derives %s from it', async (url) => {
    await expectUnsurePaths(`<img src="${url}">`, {}, ['photos/cat.jpg']);
  });

  it('but not another image with the same stem, beside a file that is not derived', async () => {
    const unusedPaths = ['attic/logo.png', 'img/logo-old.png', 'img/logo.jpg'];
    await expectUnsurePaths('<img src="/img/logo.png">', { 'img/logo.png': 'x' }, [], { unusedPaths });
  });
});

it('matches the names in a script from another host', async () => {
  const cdn = await publish({ 'viewer.js': 'fetch("guide/_sidebar.md")' });
  const home = `${html('Home')}<p>Opening hours and prices</p><script src="${cdn.origin}/viewer.js"></script>`;
  const site = await publish({ 'index.html': home, 'guide/_sidebar.md': 'x', 'unused.png': 'x' });
  const { sure, why } = await findSiteOrphans(site);
  expect(sure).toEqual(['unused.png']);
  expect(why['guide/_sidebar.md']).toBe(`Its name is in ${cdn.origin}/viewer.js`);
});

it('cites only the part of a path that the referrer contains', async () => {
  const tree = { 'api.json': JSON.stringify({ routes: ['/v2/media', '/v2/gallery', 'docs/terms.pdf'] }) };
  const paths = ['v2/media/2020/a.jpg', 'v2/gallery.png', 'docs/terms.pdf'];
  const why = await expectUnsurePaths('<a href=api.json>', tree, paths);
  expect(paths.map((path) => why[path].replace(/http:.*\//, ''))).toEqual([
    'The name of its directory media/ is in api.json',
    'Its name, without the extension, is in api.json',
    'Its name is in api.json',
  ]);
});

it('matches a path among many files with the same basename', async () => {
  const paths = Array.from({ length: 40 }, (_, index) => `products/${index}/images/thumb.jpg`);
  const script = createScript(JSON.stringify(paths.slice(2).map((path) => path.replace('products/', ''))));
  await expectUnsurePaths(script, {}, paths.slice(2), { unusedPaths: paths.slice(0, 2) });
});

it('lists no IndexNow key or verification file, and still lists other text files', async () => {
  const longKey = 'Zz9-'.repeat(32);
  const tree = {
    'MySiteKey.txt': 'MySiteKey',
    [`shop/${longKey}.txt`]: `\ufeff${longKey}\r\n`,
    'shop/google0123456789abcdef.html': 'x',
    'seznam-wmt-AbC123.txt': 'x',
    'sogousiteverification.txt': 'x',
    'located.txt': 'f34f184d10c049ef99aa7637cdc4ef04',
    'changelog.txt': 'obsolete',
  };
  const why = await expectUnsurePaths('', tree, ['located.txt'], { unusedPaths: ['changelog.txt'] });
  expect(Object.keys(why)).toEqual(['changelog.txt', 'located.txt']);
});
