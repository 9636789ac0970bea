import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseInputUrl } from '../../src/input/url-parser.js';

describe('parseInputUrl', () => {
  it.each([
    ['HTTPS://Example.TEST:443/a/../b#top', 'https://example.test/b'],
    ['http:/example.test', 'http://example.test/'],
    ['example.test', '//example.test/'],
    ['//example.test/a', '//example.test/a'],
    ['shop.example.test:8443/a', '//shop.example.test:8443/a'],
    ['example.test:443', '//example.test:443/'],
    ['localhost', '//localhost/'],
    ['intranet:8080', '//intranet:8080/'],
    ['192.0.2.1/a', '//192.0.2.1/a'],
    ['[::1]:8080', '//[::1]:8080/'],
    ['http://bücher.example.test/', 'http://xn--bcher-kva.example.test/'],
    ['http://my_blog.example.test/', 'http://my_blog.example.test/'],
    ['https://example.test/f%23-notes/a%2Fb/%3F', 'https://example.test/f%23-notes/a%2Fb/%3F'],
    ['https://example.test/50%-off', 'https://example.test/50%-off'],
    ['https://example.test/annual report.pdf', 'https://example.test/annual%20report.pdf'],
    ['https://example.test/?to=a,https://b.test', 'https://example.test/?to=a,https://b.test'],
    ['https://example.test/2020/https://b.test/', 'https://example.test/2020/https://b.test/'],
    ['<https://example.test/a>', 'https://example.test/a'],
    ['- https://example.test/a', 'https://example.test/a'],
    ['12. example.test', '//example.test/'],
    ['[Home](https://example.test/a_(b))', 'https://example.test/a_(b)'],
    ['=HYPERLINK("https://example.test/a","Home")', 'https://example.test/a'],
  ])('parses %s as %s', (text, url) => {
    expect(parseInputUrl(text)).toMatchObject({ kind: 'web', url });
  });

  it.each([
    'not an address',
    '3.14',
    '12:30',
    'report.pdf',
    '/about',
    'ann@example.test',
    'htp://example.test',
    'https://https://example.test',
    'http://[your-host]/x',
    'https://example..test',
    'https://a.test/ https://b.test/',
    'https://a.test/x;https://b.test/',
    'https://a.test/ Home page',
    'https://a.test/x # checked in May',
    'https://a.test/in\nstall',
  ])('rejects %j as not_a_url', (text) => {
    expect(parseInputUrl(text)).toMatchObject({ text, classification: { verdict: 'invalid', reason: 'not_a_url' } });
  });

  it.each(['mailto:ann@example.test', 'tel:5550100', 'gopher://example.test/a', 'javascript:void(0)'])(
    'skips %s',
    (text) => {
      expect(parseInputUrl(text)).toMatchObject({
        classification: { verdict: 'skipped', reason: 'unsupported_scheme' },
      });
    },
  );

  it.each([
    ...[
      'htpt',
      'htttps',
      'hppts',
      'hyyps',
      'httos',
      'HTPS',
      'hxxp',
      'httphttps',
      'www.http',
      'http://htps',
      'Link:https',
    ].map((scheme) => `${scheme}://example.test/a`),
    'mailot:ann@example.test',
  ])('reports the misspelt scheme of %s as invalid', (text) => {
    expect(parseInputUrl(text)).toMatchObject({ classification: { verdict: 'invalid', reason: 'not_a_url' } });
  });

  it.each(['sftp', 'ftps', 'rtsp', 'nntp', 'smtp', 'ssh', 'wss', 'git+https', 'view-source:https'])(
    'skips the scheme %s, which is not a misspelling',
    (scheme) => {
      expect(parseInputUrl(`${scheme}://example.test/a`)).toMatchObject({
        classification: { reason: 'unsupported_scheme' },
      });
    },
  );

  it('does not read the words before an email address as credentials', () => {
    expect(parseInputUrl('https://a.test contact: ann@b.test')).toMatchObject({
      classification: { reason: 'not_a_url' },
    });
  });

  it('classifies a cell of whitespace as empty', () => {
    expect(parseInputUrl(' \u00a0')).toMatchObject({ classification: { verdict: 'invalid', reason: 'empty' } });
  });

  it('adds a note when it trims invisible characters, but not plain spaces', () => {
    const expected = { kind: 'web', url: 'https://example.test/a', host: 'example.test' };
    expect(parseInputUrl('\u200bhttps://example.test/a\u00a0')).toEqual({
      ...expected,
      note: expect.stringContaining('Invisible'),
    });
    expect(parseInputUrl(' https://example.test/a ')).toEqual(expected);
  });

  it('separates credentials from the URL', () => {
    expect(parseInputUrl('https://ann:p%40ss@example.test/@me')).toEqual({
      kind: 'web',
      url: 'https://example.test/@me',
      host: 'example.test',
      credentials: { user: 'ann', password: 'p@ss' },
    });
  });

  it('returns either a classification or a valid URL for any text', () => {
    const token = fc.constantFrom(
      'https://',
      'http:',
      '//',
      'a.test',
      ':',
      '80',
      '@',
      '/',
      '%',
      ' ',
      '[',
      '#',
      'ü',
      '"',
    );
    fc.assert(
      fc.property(fc.string({ unit: token }), (text) => {
        const parsedUrl = parseInputUrl(text);
        if (parsedUrl.kind === 'other') expect(parsedUrl.classification.detail).toMatch(/\.$/);
        else
          expect(new URL(parsedUrl.url, 'https://base.test')).toMatchObject({
            hostname: parsedUrl.host,
            password: '',
            hash: '',
          });
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});
