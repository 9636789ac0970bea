import { expect, test } from 'vitest';
import { serializePage } from '../../src/model/page.js';
import { parsePage } from '../../src/parsers/link-extractors.js';
import { crawlSite, createLinksHtml, createPageHtml, redirectPermanently } from '../exporters/crawl-fixture.js';
import { createSiteLedger } from '../exporters/ledger-fixtures.js';
import { reply } from '../support/http-server.js';

function serveSitemap(...paths) {
  return (request, response) => {
    const entries = paths.map((path) => `<url><loc>http://${request.headers.host}${path}</loc></url>`);
    reply(200, `<urlset>${entries.join('')}</urlset>`, { 'content-type': 'application/xml' })(request, response);
  };
}

/** The minimal pages of these tests raise these issues too. rules/rules.test.ts covers them. */
const IGNORED_ISSUES = ['missing_h1', 'thin_content', 'noindex', 'link_to_redirect', 'unreadable_document'];

const readRelevantIssues = (rows) => rows('issues.csv').filter(({ issue }) => !IGNORED_ISSUES.includes(issue));

async function crawlAndListIssues(site) {
  const { rows } = await crawlSite(site);
  return readRelevantIssues(rows).map(({ url, issue, detail }) => `${url} ${issue}: ${detail}`);
}

test('an anchor is found as written or decoded, by id or by name, and case matters', async () => {
  const home = createLinksHtml(
    '/a#gr%C3%B6%C3%9Fe',
    '/a#größe',
    '/a#old',
    '/a#50%25',
    '/a#OLD',
    '/a#OLD',
    '#here',
    '#nowhere',
  );
  const target = '<h2 id="größe"></h2><a name="old"></a><p id="50%25">';
  expect(
    await crawlAndListIssues({
      '/': createPageHtml('Home', `${home}<p id="here">`),
      '/a': createPageHtml('A', target),
    }),
  ).toEqual([
    '/ missing_anchor: It links to /a#OLD, but that page has no such anchor.',
    '/ missing_anchor: It links to /#nowhere, but that page has no such anchor.',
  ]);
});

test('a fragment that needs no element, or whose page was not parsed, is not an issue', async () => {
  const home = createLinksHtml('#', '#top', '#:~:text=hello', '/m.pdf#intro', '/app#/inbox', '/app#!inbox', '/gone#x');
  const pdf = reply(200, '%PDF-1.7', { 'content-type': 'application/pdf' });
  expect(
    await crawlAndListIssues({ '/': createPageHtml('Home', home), '/app': createPageHtml('App'), '/m.pdf': pdf }),
  ).toEqual([]);
});

test('mixed_content names the script that an https page loads over http', async () => {
  const { write, rows, db } = createSiteLedger('https://example.test/', [{ url: 'https://example.test/' }]);
  const source = {
    url: 'https://example.test/',
    contentType: 'text/html',
    robotsHeader: '',
    agent: '',
    pathReferences: false,
  };
  const markup = createPageHtml(
    'Home',
    `<script src="http://cdn.test/a.js"></script>${createLinksHtml('http://other.test/')}`,
  );
  db.prepare('UPDATE pages SET facts = ?').run(serializePage(parsePage(Buffer.from(markup), source).page).metadata);
  await write();
  expect(rows('issues.csv')).toMatchObject([
    { url: source.url, issue: 'mixed_content', detail: 'The page is on https, but loads http://cdn.test/a.js' },
  ]);
});

test('an anchor is looked up on the final page of a redirect', async () => {
  const site = {
    '/': createPageHtml('Home', createLinksHtml('/old#kept', '/old#lost')),
    '/old': redirectPermanently('/new'),
  };
  expect(await crawlAndListIssues({ ...site, '/new': createPageHtml('New', '<p id="kept">') })).toEqual([
    '/ missing_anchor: It links to /old#lost, but that page has no such anchor.',
  ]);
});

test('missing_anchor is not reported for a truncated page', async () => {
  const [completeUrl, truncatedUrl] = ['https://example.test/whole', 'https://example.test/cut'];
  const { write, rows } = createSiteLedger('https://example.test/', [
    { url: completeUrl, fragment: 'end' },
    { url: truncatedUrl, fragment: 'end', isTruncated: true },
  ]);
  await write();
  expect(rows('issues.csv').filter(({ issue }) => issue === 'missing_anchor')).toMatchObject([{ url: completeUrl }]);
});

test('missing, duplicate and long titles and descriptions are reported', async () => {
  const site = {
    '/': createPageHtml('😀'.repeat(60), createLinksHtml('/bare', '/long', '/one', '/two')),
    '/bare': '<p>Text',
    '/long': `<title>${'t'.repeat(61)}</title><meta name="description" content="${'d'.repeat(161)}">`,
    '/one': createPageHtml('Same'),
    '/two': createPageHtml('Same'),
  };
  expect(await crawlAndListIssues(site)).toEqual([
    '/bare missing_title: The page has no title.',
    '/bare missing_description: The page has no description.',
    '/long long_title: The title has 61 characters; search results show about 60.',
    '/long long_description: The description has 161 characters; search results show about 160.',
    '/one duplicate_title: 2 pages have the title "Same".',
    '/two duplicate_title: 2 pages have the title "Same".',
    '/one duplicate_description: 2 pages have the description "About Same".',
    '/two duplicate_description: 2 pages have the description "About Same".',
  ]);
});

test('an alternative URL of a page is neither a duplicate nor in the sitemap', async () => {
  const home = createPageHtml(
    'Home',
    createLinksHtml('/index.html', '/a', '/a?sort=1', '/old', '/hidden', '/dir/index.html'),
  );
  const a = createPageHtml('A', '<link rel="canonical" href="/a">');
  const hidden = createPageHtml('A', '<meta name="robots" content="noindex">');
  const { rows, listed } = await crawlSite({
    '/': home,
    '/index.html': home,
    '/a': a,
    '/a?sort=1': a,
    '/old': redirectPermanently('/a'),
    '/hidden': hidden,
    '/dir/index.html': createPageHtml('Directory'),
  });
  expect(readRelevantIssues(rows)).toEqual([]);
  expect(listed()).toEqual(['/', '/a', '/dir/index.html']);
});

test('a canonical URL that is broken, not HTTP or redirects back does not exclude its page', async () => {
  const createCanonicalPage = (url) => createPageHtml(`To ${url}`, `<link rel="canonical" href="${url}">`);
  const { listed } = await crawlSite({
    '/': createPageHtml('Home', createLinksHtml('/a', '/b', '/c/')),
    '/a': createCanonicalPage('/gone'),
    '/b': createCanonicalPage('file:///site/b.html'),
    '/c/': createCanonicalPage('/c'),
    '/c': redirectPermanently('/c/'),
  });
  expect(listed()).toEqual(['/', '/a', '/b', '/c/']);
});

test('images with missing or useless alt text are reported', async () => {
  const images = '<img src="/i.png"><img src="/i.png" alt="IMG_01.jpg"><img src="/j.png" alt="">';
  expect(await crawlAndListIssues({ '/': createPageHtml('Home', images) })).toEqual([
    '/ missing_alt: An image has no alt text: /i.png',
    '/ useless_alt: The alt text "IMG_01.jpg" does not describe its image.',
  ]);
});

test('two redirects are a chain, and one is not', async () => {
  const site = {
    '/': createPageHtml('Home', createLinksHtml('/a', '/b')),
    '/a': redirectPermanently('/b'),
    '/b': redirectPermanently('/c'),
    '/c': createPageHtml('C'),
  };
  expect(await crawlAndListIssues(site)).toEqual(['/a redirect_chain: It takes 2 redirects to reach /c.']);
});

test('sitemap entries that are broken, redirected or noindex are reported', async () => {
  const site = {
    '/': createPageHtml('Home'),
    '/sitemap.xml': serveSitemap('/', '/gone', '/old', '/hidden'),
    '/old': redirectPermanently('/'),
    '/hidden': createPageHtml('Hidden', '<meta name="robots" content="noindex">'),
  };
  expect(await crawlAndListIssues(site)).toEqual([
    '/gone sitemap_broken: A sitemap lists it, but it is broken (http_error).',
    '/hidden sitemap_noindex: A sitemap lists it, but it is marked noindex.',
    '/old sitemap_redirect: A sitemap lists it, but it redirects to /.',
  ]);
});

test('a page lacks an analytics tag only when most of the site has it', async () => {
  const createTag = (id) => `<script>gtag('config', '${id}');</script>`;
  const site = {
    '/': createPageHtml('Home', createLinksHtml('/a', '/b') + createTag('G-USUAL12345')),
    '/a': createPageHtml('A', createLinksHtml('/') + createTag('G-USUAL12345') + createTag('G-RARE123456')),
    '/b': createPageHtml('B', createLinksHtml('/')),
  };
  expect(await crawlAndListIssues(site)).toEqual([
    '/b missing_analytics: The page lacks the analytics tag G-USUAL12345, which 2 of 3 pages have.',
  ]);
});
