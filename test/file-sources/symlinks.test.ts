import { expect, test } from 'vitest';
import { createLinkEntry, followSymlinks } from '../../src/file-sources/symlinks.js';

const resolvePath = (path, targets) => followSymlinks(path, (link) => targets[link]);

test('returns every traversed link, followed by the resolved path', () => {
  const targets = { latest: 'current', current: 'v2', 'v2/logo.png': 'shared/logo.png', 'v2/top': '' };
  expect(resolvePath('latest/logo.png', targets)).toEqual(['latest', 'current', 'v2/logo.png', 'shared/logo.png']);
  expect(resolvePath('v2/top/a.txt', targets)).toEqual(['v2/top', 'a.txt']);
  expect(resolvePath('plain/a.txt', targets)).toEqual(['plain/a.txt']);
});

test('terminates on a symlink loop', () => {
  expect(resolvePath('a/x', { a: 'b', b: 'a' })).toEqual(['a', 'b']);
});

test.each([
  ['../b.txt', undefined, 'b.txt'],
  ['/site/b.txt', undefined, 'b.txt'],
  ['/site-old/b.txt', undefined, undefined],
  ['/alias-of-site/b.txt', '/site/b.txt', 'b.txt'],
  ['linked/../b.txt', '/site/elsewhere/b.txt', 'elsewhere/b.txt'],
])('resolves the target of a link to %s', (text, realPath, target) => {
  expect(createLinkEntry('/site', 'd/link', { kind: 'file', text, realPath }).target).toBe(target);
});
