import { expect, test } from 'vitest';
import { runCrawl } from '../support/crawls.js';
import { html, reply, startSite } from '../support/http-server.js';

const maxVariants = 20;

/** Crawls a site whose home page links to `firstPath`, and whose other pages have the links that `getLinks` returns. */
async function crawlGeneratedSite(firstPath, getLinks) {
  const site = await startSite({
    '/robots.txt': 404,
    '/sitemap.xml': 404,
    '/': html('Home', firstPath, '/real'),
    '/real': html('Real'),
    '*': (request, response) => {
      const numbers = (request.url.match(/\d+/g) ?? []).map(Number);
      reply(200, html('Page', ...getLinks(numbers, request.url)))(request, response);
    },
  });
  return runCrawl(site.origin, { maxVariants });
}

const getNextMonth = (year, month) => (month === 12 ? `${year + 1}-1` : `${year}-${month + 1}`);

test.each([
  ['a relative link on a catch-all route', '/e/', () => ['www.other.test/']],
  ['a whole relative menu on a catch-all route', '/e/', () => ['news/', 'about/', 'shop/', 'jobs/', 'team/', 'map/']],
  ['relative links to files on a catch-all route', '/e/a.php', () => ['x/a.php', 'y/a.php', 'z/a.php', 'w/a.php']],
  ['a calendar in the query', '/cal?y=1', ([year]) => [`/cal?y=${year + 1}`, `/cal?y=${year - 1}`]],
  ['a calendar in the path', '/archive/2030-1', ([year, month]) => [`/archive/${getNextMonth(year, month)}`]],
  ['a calendar of one record', '/room?id=7&week=1', ([, week]) => [`/room?id=7&week=${week + 1}`]],
  [
    'a calendar whose days link to the next month',
    '/month/2030-1',
    ([year, month], url) => [
      `/month/${getNextMonth(year, month)}`,
      ...(url.includes('month') ? [`/day?date=${year}-${month}-28`] : []),
    ],
  ],
  ['a search that echoes its query', '/s?q=x', (_, url) => [`${url}a`, `${url}b`]],
  ['a new session for each visit', '/p?id=1&sid=1', ([, session]) => [`/p?id=1&sid=${session + 1}`]],
  [
    'pages that link to each other with new session ids',
    '/a;jsessionid=1',
    ([index]) => [`/${index % 2 ? 'b' : 'a'};jsessionid=${index + 1}`],
  ],
  [
    'pages that pass their own URL to each other',
    '/login',
    (_, url) =>
      ['/login', '/join', '/reset']
        .filter((path) => !url.startsWith(path))
        .map((path) => `${path}?next=${encodeURIComponent(url)}`),
  ],
])('reports %s as a trap, and crawls the rest of the site', async (_, firstPath, getLinks) => {
  const { table, outcomes, gaps } = await crawlGeneratedSite(firstPath, getLinks);

  expect(table.length).toBeLessThan(250);
  expect(outcomes['/real']).toBe('ok');
  expect(new Set(Object.values(gaps))).toEqual(new Set(['trap']));
});

const createLinkChain =
  (lastNumber, createUrl) =>
  ([number]) =>
    number < lastNumber ? [createUrl(number + 1)] : [];

test.each([
  ['records by id', '/p?id=1', createLinkChain(50, (index) => `/p?id=${index}`)],
  [
    'a wiki behind one script',
    '/index.php?title=Page_1',
    createLinkChain(50, (index) => `/index.php?title=Page_${index}`),
  ],
  ['a forum', '/viewtopic.php?f=two&t=1', createLinkChain(50, (index) => `/viewtopic.php?f=two&t=${index}`)],
  ['pages under one session', '/a/1?PHPSESSID=abc', createLinkChain(50, (index) => `/a/${index}?PHPSESSID=abc`)],
  ['numbered events', '/events/1', createLinkChain(50, (index) => `/events/${index}`)],
  ['numbered pages under a word that ends in "cal"', '/medical/1', createLinkChain(50, (index) => `/medical/${index}`)],
  ['numbered stories under a date', '/1/news/2020/05/', createLinkChain(50, (index) => `/${index}/news/2020/05/`)],
  [
    'products that look alike, each with a directory',
    '/p/0/',
    ([index], url) =>
      url.endsWith('/x/') ? [] : index ? ['more/x/'] : Array.from({ length: 25 }, (_, i) => `/p/${i + 1}/`),
  ],
  [
    'a long list of variants',
    '/list',
    (_, url) => (url === '/list' ? Array.from({ length: 50 }, (_, index) => `/show?index=${index}`) : []),
  ],
])('crawls all of %s', async (_, firstPath, getLinks) => {
  const { table, gaps } = await crawlGeneratedSite(firstPath, getLinks);
  expect(table.length).toBeGreaterThan(50);
  expect(gaps).toEqual({});
});
