import { expect, it } from 'vitest';
import { HashedPathIndex } from '../../src/orphans/path-indexes.js';

it('returns each path of a key once, in order', () => {
  const paths = Array.from({ length: 40 }, (_, index) => `${40 - index}/${index % 2}/${index % 2}`);
  const index = new HashedPathIndex(paths, (path) => path.split('/'));

  expect(index.get('7')).toEqual(['7/1/1']);
  expect(index.get('0')).toEqual(paths.filter((path) => path.endsWith('0')));
  expect(index.get('absent')).toEqual([]);
});

it('distinguishes keys that have the same CRC-32', () => {
  const index = new HashedPathIndex(['plumless'], (path) => [path]);
  expect([index.get('plumless'), index.get('buckeroo')]).toEqual([['plumless'], []]);
});
