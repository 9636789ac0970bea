import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseInputUrl } from '../../src/input/url-parser.js';
import { correctUrlTypos } from '../../src/util/url-typos.js';

it.each([
  ['htps://a.test/b', 'https://a.test/b'],
  ['ttp://a.test/b', 'http://a.test/b'],
  ['https//a.test/b', 'https://a.test/b'],
  ['http;//a.test/b', 'http://a.test/b'],
  ['http://https://a.test/b', 'https://a.test/b'],
  ['www.http://a.test/b', 'http://a.test/b'],
  ['https://a.test/b.%E2%80%9D', 'https://a.test/b'],
  ['https://a.test/b_(c)', undefined],
  ['https://http.test/b', undefined],
  ['https://hp:8080/b', undefined],
])('corrects %s to %s', (text, expectedUrl) => {
  expect(correctUrlTypos(text)?.url).toBe(expectedUrl);
});

// The list's checker recognizes a pending invalid URL by these two properties.
it('finds the typo again in the stored text of every invalid URL that has a correction', () => {
  const parts = ['htp', 'http', 'https', ':', '//', '/', 'a.test', ',', '.', ')', ' ', 'u:p@', '?', '<', '>'];
  const texts = fc.array(fc.constantFrom(...parts), { maxLength: 7 }).map((items) => `http${items.join('')}`);
  const property = fc.property(texts, (text) => {
    const parsedUrl = parseInputUrl(text);
    if (parsedUrl.kind === 'web' || !parsedUrl.correction) return true;
    return correctUrlTypos(parsedUrl.text) !== undefined && parseInputUrl(parsedUrl.text).kind === 'other';
  });
  expect(fc.check(property, { seed: 1, numRuns: 3000 }).counterexample).toBeNull();
});
