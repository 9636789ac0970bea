import { expect, test } from 'vitest';
import { isValidMailtoUrl, isValidTelUrl } from '../../../src/audit/rules/contact-links.js';
import { isValidHreflang } from '../../../src/audit/rules/hreflang.js';
import { findMetConditions } from '../../../src/engine/fail-on.js';
import { formatSummaryLines } from '../../../src/exporters/summary-text.js';
import { createCertificate, writePemFile } from '../../support/certificates.js';
import { runCrawl } from '../../support/crawls.js';
import { redirect, reply, startSite } from '../../support/http-server.js';
import { readCsv } from '../../support/program.js';

/** Returns a page without issues, whose title, description and text are derived from `name`. */
function createPage(name, { head = '', body = '', main = `<h1>${name}</h1><p>${`${name} `.repeat(60)}` } = {}) {
  const metadata = `<title>${name}</title><meta name="description" content="${name}">${head}`;
  return `<!doctype html>${metadata}<nav>${'Menu '.repeat(60)}</nav><main>${main}</main>${body}`;
}

const createLinks = (...urls) => urls.map((url) => `<a href="${url}">Link</a>`).join('');
const createCanonical = (url) => `<link rel="canonical" href="${url}">`;

/** Crawls a site whose home page links to each of the routes that `createRoutes` returns for its origin. */
async function auditSite(createRoutes) {
  const routes = {};
  const { origin } = await startSite(routes);
  Object.assign(routes, createRoutes(origin));
  const pagePaths = Object.keys(routes).filter((path) => typeof routes[path] === 'string');
  routes['/'] = createPage('home', { body: createLinks(...pagePaths) });
  const crawl = await runCrawl(`${origin}/`, { external: false });
  const rows = readCsv(crawl.out, 'issues.csv');
  return { ...crawl, origin, findings: rows.map(({ url, issue }) => `${url.replace(origin, '')} ${issue}`) };
}

test('canonical URLs that are broken, redirect, conflict or leave the site', async () => {
  const { findings, rows } = await auditSite(() => ({
    '/broken': createPage('a', { head: createCanonical('/missing') }),
    '/external': createPage('b', { head: createCanonical('https://staging.test/other') }),
    '/multiple': createPage('c', { head: createCanonical('/multiple') + createCanonical('/') }),
    '/redirecting': createPage('d', { head: createCanonical('/old') }),
    '/repeated': createPage('e', { head: createCanonical('/repeated') + createCanonical('repeated') }),
    '/old': redirect('/', 301),
  }));
  expect(findings).toEqual([
    '/broken canonical_broken',
    '/external canonical_external',
    '/multiple multiple_canonicals',
    '/redirecting canonical_redirect',
  ]);
  expect(rows['/repeated']).toMatchObject({ indexable: 'true', h1: 'e', word_count: '61' });
  expect(rows['/external']).toMatchObject({ indexable: 'false', canonical: 'https://staging.test/other' });
  expect(rows['/old'].indexable).toBe('false');
});

test('hreflang needs a valid code, an absolute URL and a return link', async () => {
  const { findings } = await auditSite((origin) => {
    const alternate = (language, url) => `<link rel="alternate" hreflang="${language}" href="${url}">`;
    return {
      '/de': createPage('de', { head: alternate('en', `${origin}/old-en`) }),
      '/en': createPage('en', { head: alternate('en', `${origin}/en`) + alternate('de-AT', `${origin}/de`) }),
      '/fr': createPage('fr', { head: alternate('en', `${origin}/en`) }),
      '/relative': createPage('relative', { head: alternate('en', '/relative') }),
      '/old-en': redirect('/en', 301),
    };
  });
  expect(findings).toEqual(['/fr hreflang_no_return', '/relative hreflang_invalid']);
});

test('content rules read the main text of indexable pages, and list duplicates together', async () => {
  const createText = (word) => `<h1>${word}</h1>${`${word} `.repeat(60)}`;
  const { findings } = await auditSite(() => ({
    '/copy-1': createPage('a', { main: createText('odd') }),
    '/copy-2': createPage('b', { main: createText('even') }),
    '/copy-3': createPage('c', { main: createText('odd'), body: '<footer>Other footer</footer>' }),
    '/copy-4': createPage('d', { main: createText('even') }),
    '/h1-none': createPage('e', { main: 'text '.repeat(60) }),
    '/h1-two': createPage('f', { body: '<h1>Second</h1><svg><title>Icon</title></svg>' }),
    '/json': createPage('g', { head: '<script type="application/ld+json">{"a":1,}</script>' }),
    '/json-valid': createPage('h', { head: '<script type="application/ld+json">//<![CDATA[\n{}\n//]]></script>' }),
    '/noindex': '<meta name="robots" content="noindex"><p>Short, with no title. <a href="/">Click here</a>',
    '/thin': createPage('i', { main: '<h1>Soon</h1>' }),
    '/titles': createPage('j', { head: '<title>Second</title>' }),
    '/video': createPage('k', { main: '<h1>Talk</h1><video></video>' }),
  }));
  expect(findings).toEqual([
    '/h1-none missing_h1',
    '/h1-two multiple_h1',
    '/json invalid_json_ld',
    '/noindex noindex',
    '/thin thin_content',
    '/titles multiple_titles',
    ...[1, 3, 2, 4].map((number) => `/copy-${number} duplicate_content`),
  ]);
});

test('link rules ignore machine links, temporary redirects and downloads', async () => {
  const largeImage = reply(200, Buffer.alloc(1_000_001), { 'content-type': 'image/png', 'content-length': '1000001' });
  const { findings, rows } = await auditSite(() => ({
    '/contact': createPage('a', { body: createLinks('mailto:sales.example.com', 'tel:call-us') }),
    '/generic': createPage('b', { body: '<a href="/">Read more…</a>' }),
    '/image': createPage('c', { body: '<img src="/large.png" alt="A noisy sky">' }),
    '/nofollow': createPage('d', { body: '<a rel="nofollow" href="/valid">Terms</a>' }),
    '/redirect': createPage('e', { body: createLinks('/old', '/old') }),
    '/valid': createPage('f', {
      head: '<link rel="shortlink" href="/old">',
      body: `${createLinks('/temporary', '/download.png', 'mailto:a@example.com', 'tel:112')}<a href="#top">here</a>`,
    }),
    '/old': redirect('/', 301),
    '/temporary': redirect('/', 302),
    '/large.png': largeImage,
    '/download.png': largeImage,
  }));
  expect(findings).toEqual([
    '/contact invalid_mailto',
    '/contact invalid_tel',
    '/generic generic_link_text',
    '/redirect link_to_redirect',
    '/nofollow internal_nofollow',
    '/large.png large_image',
  ]);
  expect(rows['/large.png']).toMatchObject({ size: '1000001', indexable: '' });
});

test.each([
  [13, 1],
  [15, 0],
])('a certificate with %i days left gives %i issues', async (dayCount, expectedCount) => {
  const root = await createCertificate();
  const certificate = await createCertificate({ names: ['127.0.0.1'], issuer: root, days: [-1, dayCount] });
  const { origin } = await startSite({ '/': createPage('home') }, certificate);
  const { issues } = await runCrawl(`${origin}/`, { caFile: writePemFile(root) });
  expect(issues('certificate_expiring')).toHaveLength(expectedCount);
});

test('the summary ranks visible links, errors and hidden links, and counts a template fault once', async () => {
  const template = { head: '<link rel="alternate" href="/feed">', body: createLinks('tel:none') };
  const { summary, origin } = await auditSite(() => ({
    '/a': createPage('a', template),
    '/b': createPage('b', template),
    '/c': createPage('c', { body: createLinks('/missing') }),
  }));
  expect(summary.crawl.topFindings).toMatchObject([
    { kind: 'broken_link', url: `${origin}/missing`, pageCount: 1, isHidden: false },
    { kind: 'invalid_tel', pageCount: 2 },
    { kind: 'broken_link', url: `${origin}/feed`, pageCount: 2, isHidden: true },
  ]);
  expect(formatSummaryLines(summary)).toContain('Errors: invalid_tel on 2 URLs.');
  expect(findMetConditions(['error', 'warning', 'missing_h1'], summary)).toEqual(['error', 'warning']);
});

test('a warning does not meet --fail-on error', async () => {
  const { summary, issues } = await auditSite(() => ({ '/a': createPage('a', { head: '<title>Second</title>' }) }));
  expect(issues('multiple_titles')).toMatchObject([{ severity: 'warning' }]);
  expect(findMetConditions(['error', 'warning'], summary)).toEqual(['warning']);
});

test.each([
  [isValidHreflang, ['en', 'EN-gb', 'zh-Hant-TW', 'x-default'], ['en_US', 'en-UK', 'jp', 'us', 'eng', '']],
  [
    isValidMailtoUrl,
    ['mailto:a+b@example.com?subject=x', 'mailto:?body=x', 'mailto:A%20%3Ca@b.test%3E,%20c@d.test', 'mailto:ü@bü.test'],
    ['mailto:', 'mailto:a@b', 'mailto:a@b.test.', 'mailto:mailto:a@b.test', 'mailto:a%20b@c.test'],
  ],
  [
    isValidTelUrl,
    ['tel:+1-202-555-0123;ext=1', 'tel:(030)%20123/456', 'tel:*123%23', 'tel://5550123,,4'],
    ['tel:', 'tel:+', 'tel:1-800-FLOWERS'],
  ],
])('%o accepts only valid values', (isValid, validValues, invalidValues) => {
  expect([...validValues, ...invalidValues].filter((value) => isValid(value))).toEqual(validValues);
});
