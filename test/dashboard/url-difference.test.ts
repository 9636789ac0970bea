import { expect, test } from 'vitest';
import { findDistinctIndex } from '../../src/dashboard/url-difference.js';

test.each([
  ['https://a.test/docs/guide/install', [], '/install'],
  ['https://a.test/docs/guide/', ['https://a.test/docs/guide/'], '/guide/'],
  ['https://a.test/p/123/details', ['https://b.test/', 'https://a.test/p/124/details'], '/123/details'],
  ['https://a.test/a-long-name-of-a-chair-red', ['https://a.test/a-long-name-of-a-chair-green'], '-red'],
  ['https://a.test/search?q=chair&page=2', ['https://a.test/search?q=chair&page=3'], '&page=2'],
  ['https://a.test/docs/guide', ['https://a.test/docs/guide/install'], '/guide'],
  ['', ['https://a.test/'], ''],
])('%s among %j is distinguished by "%s"', (url, otherUrls, expected) => {
  const siblings = otherUrls.map((otherUrl) => ({ url: otherUrl }));
  expect(url.slice(findDistinctIndex(url, siblings))).toBe(expected);
});
