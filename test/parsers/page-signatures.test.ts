import { expect, it } from 'vitest';
import { isChallengeTitle, isParkedPage, matchesNotFoundPattern } from '../../src/parsers/page-signatures.js';

it.each([
  ['Page Not Found', true],
  ['Seite nicht gefunden', true],
  ['ページが見つかりません', true],
  ['Order 14045', false],
  ['Lost and found', false],
])('matchesNotFoundPattern(%j) is %s', (title, expected) => {
  expect(matchesNotFoundPattern(title)).toBe(expected);
});

it.each([
  ['This domain is for sale!', 'https://shop.test/', true],
  ['shop.test is for sale', 'https://www.shop.test/', true],
  ['shop.test is for sale', 'https://news.test/story', false],
  ['Parked domain', 'https://wiki.test/glossary', false],
  ['How to tell if a domain is for sale', 'https://blog.test/', false],
])('isParkedPage for the title %j at %s is %s', (title, url, expected) => {
  expect(isParkedPage({ title, heading: '', refreshUrl: '' }, url)).toBe(expected);
});

it('detects a bot challenge only by its complete title', () => {
  expect(isChallengeTitle('Just a moment...')).toBe(true);
  expect(isChallengeTitle('Just a moment... a novel')).toBe(false);
});
