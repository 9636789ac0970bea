import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  getProductToken,
  MAX_ROBOTS_BYTES,
  parseRobots,
  robotsAllows,
} from '../../../src/parsers/robots-txt/robots-txt.js';

const isPathAllowed = (rules, path) =>
  robotsAllows(`User-agent: *\n${rules}`, `https://example.test${path}`, 'linkledger');

describe('the rules of a group', () => {
  it.each([
    ['Disallow: /p', '/page', false],
    ['Disallow: /p', '/Page', true],
    ['Disallow:', '/', true],
    ['Disallow: /\nAllow: /p', '/page', true],
    ['Disallow: /p\nAllow: /p', '/page', true],
    ['Allow: /p\nDisallow: /*.pdf$', '/p.pdf', false],
    ['Disallow: /*.pdf$', '/p.pdf?x', true],
    ['Disallow: /a$', '/a/a', true],
    ['Disallow: /a$', '/a#top', false],
    ['Disallow: /*?', '/a?', false],
    ['Disallow: /b', '/a/../b', false],
    ['Disallow: /~ann', '/%7eann', false],
    ['Disallow: /a%5b', '/a[', false],
    ['Disallow: /ü', '/%C3%BC', false],
    ['Disallow: /a/b', '/a%2Fb', true],
    ['Disallow: /a%2A', '/a*', false],
    ['Disallow: /a$b', '/a$b', false],
    ['Disallow: /50%', '/50%-off', false],
    ['Disallow: /', '/robots.txt', true],
    ['\tDISALOW /p # typo', '/p', false],
  ])('with %j, allows %s: %s', (rules, path, allowed) => {
    expect(isPathAllowed(rules, path)).toBe(allowed);
  });

  it('decides as the longest matching regular expression would', () => {
    const createString = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
    const pattern = fc
      .tuple(createString('a', 'b', '/', '?', 'a*'), fc.constantFrom('', '$'))
      .map((parts) => `/${parts.join('')}`);
    fc.assert(
      fc.property(fc.array(fc.tuple(pattern, fc.boolean())), createString('a', 'b', '/', '?'), (rules, path) => {
        const [decidingRule] = rules
          .filter(([rule]) => new RegExp(`^${rule.replaceAll('?', '\\?').replaceAll('*', '.*')}`).test(`/${path}`))
          .sort((a, b) => b[0].length - a[0].length || b[1] - a[1]);
        const lines = rules.map(([rule, allow]) => `${allow ? 'Allow' : 'Disallow'}: ${rule}`);
        expect(isPathAllowed(lines.join('\n'), `/${path}`)).toBe(decidingRule?.[1] ?? true);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  it('matches a pattern of a hundred thousand wildcards', () => {
    const rule = `Disallow: /${'*a'.repeat(100_000)}$`;
    expect(isPathAllowed(rule, `/${'a'.repeat(200_000)}`)).toBe(false);
    expect(isPathAllowed(rule, `/${'a'.repeat(200_000)}b`)).toBe(true);
    expect(isPathAllowed(rule, `/${'a'.repeat(99_999)}`)).toBe(true);
  });

  it('drops the line that crosses the size limit, and all after it', () => {
    const rules = `Disallow: /a\n#${'x'.repeat(MAX_ROBOTS_BYTES - 41)}\nDisallow: /bcd\nDisallow: /e`;
    expect(['/a', '/b', '/bcd', '/e'].map((path) => isPathAllowed(rules, path))).toEqual([false, true, true, true]);
  });

  it('reports the line of the deciding rule', () => {
    const robots = parseRobots('\ufeffUser-agent: *\r\n# men\ufffd\rDisallow: /p # private\n', 'linkledger');
    expect(robots.explain('http://example.test/p')).toEqual({ allowed: false, line: 3, rule: 'Disallow: /p' });
    expect(robots.explain('http://example.test/q')).toEqual({ allowed: true, line: null, rule: '' });
  });
});

describe('the group for a user agent', () => {
  const text = `Disallow: /none
User-agent: *
Disallow: /any
User-agent: ExampleBot/2
Sitemap: https://example.test/map.xml
User-agent: MJ12bot
Disallow: /first

User-agent: examplebot
Disallow: /second
User-agent: FreeBot`;

  it.each([
    ['Mozilla/5.0 (compatible; ExampleBot/1.0)', ['/first', '/second']],
    ['mj12bot', ['/first']],
    ['Example', ['/any']],
    ['ExampleBot-News', ['/any']],
    ['FreeBot', []],
  ])('disallows for %s the paths %j', (agent, expectedDisallowed) => {
    const robots = parseRobots(text, agent);
    const paths = ['/none', '/any', '/first', '/second'];
    expect(paths.filter((path) => !robots.allows(`https://example.test${path}`))).toEqual(expectedDisallowed);
    expect(robots.sitemaps).toEqual(['https://example.test/map.xml']);
  });

  it.each([
    ['Crawl-delay: 0.5', 500],
    ['Crawl-delay: 86400', 86_400_000],
    ['Crawl-delay: soon', 0],
    ['Crawl-delay: -1', 0],
    ['Crawl-delay: 1\nUser-agent: SlowBot\nCrawl-delay: 100', 1000],
  ])('reads %j as %i ms', (lines, delayMs) => {
    expect(parseRobots(`User-agent: *\n${lines}`, 'linkledger').crawlDelayMs).toBe(delayMs);
  });

  it.each([
    ['linkledger/1.0 (+https://example.test)', 'linkledger'],
    ['Mozilla/5.0 (X11; Linux) AppleWebKit/537.36 ExampleBot/1.0', 'examplebot'],
    ['Mozilla/5.0 (X11; Linux) Gecko/20100101 Firefox/140.0', 'mozilla'],
  ])('is chosen for %s by the token %s', (agent, token) => {
    expect(getProductToken(agent)).toBe(token);
  });
});
