import { expect, it } from 'vitest';
import { getCleanUrl } from '../../src/model/clean-url.js';

it.each([
  ['/a?utm_source=x&id=1%202&gclid=y&fbclid=z', '/a?id=1%202'],
  ['/a?UTM_Medium=x', '/a'],
  ['/a;jsessionid=AB12?PHPSESSID=1&q=a+b', '/a?q=a+b'],
  ['/(S(lit3py55t21z5v55vlm25s55))/a.aspx', '/a.aspx'],
  ['/a?sid=0123456789abcdef0123456789abcdef', '/a'],
  ['/a?sid=12&session_id=7&ref=main&flag', '/a?sid=12&session_id=7&ref=main&flag'],
])('cleans %s to %s', (path, expectedPath) => {
  const result = { verdict: 'ok' as const, finalUrl: `https://a.test${path}`, redirects: [] };
  expect(getCleanUrl(result, '#top')).toBe(`https://a.test${expectedPath}#top`);
});

it('follows permanent redirects only, and is empty unless the result is ok', () => {
  const redirects = [301, 302, 301].map((status, index) => ({ url: `https://a.test/${index}`, status }));
  const result = { verdict: 'ok' as const, finalUrl: 'https://a.test/3#moved', redirects };
  expect(getCleanUrl(result, '#top')).toBe('https://a.test/1#top');
  expect(getCleanUrl({ ...result, redirects: redirects.slice(2) }, '#top')).toBe('https://a.test/3#moved');
  expect(getCleanUrl({ ...result, verdict: 'broken' }, '')).toBe('');
});
