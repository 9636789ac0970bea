import { expect, test } from 'vitest';
import { selectPagesToRender } from '../../src/crawler/render-selection.js';

const SAMPLED = { state: 'rendered', isSample: 1 };

/** Returns the selected paths. `fieldsByPath` overrides the fields of a candidate. */
function selectPaths(paths: string[], fieldsByPath = {}, linkedFragments: [number, Set<string>][] = []) {
  const candidate = { state: 'candidate', isSample: 0, hasNewLinks: 0, hasNewAnchors: 0 };
  const pages = paths.map((path, urlId) => ({
    urlId,
    url: `http://a.test${path}`,
    ...candidate,
    ...fieldsByPath[path],
  }));
  const store = {
    getSitePages: () => pages,
    getPageSize: (urlId: number) => pages[urlId].size ?? 1000,
    getLinkedFragments: () => new Map(linkedFragments),
    getAnchors: () => new Set(['intro']),
  };
  const { sampleIds, requiredIds } = selectPagesToRender(store, 1, '/');
  return [...sampleIds, ...requiredIds].map((urlId) => paths[urlId]);
}

const listPaths = (count: number, createPath: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => createPath(index));
const blogPaths = listPaths(5, (index) => `/blog/${index}`);
const sampledBlog = { '/blog/0': SAMPLED, '/blog/1': SAMPLED, '/blog/2': SAMPLED };

test('each section has its own sample', () => {
  expect(selectPaths(['/', ...blogPaths, '/shop/1'])).toEqual(['/', '/blog/0', '/blog/1', '/blog/2', '/shop/1']);
});

test('a large page is a sample only if its pattern has too few small ones', () => {
  const largePage = { size: 2_000_000 };
  expect(selectPaths(blogPaths, { '/blog/0': largePage })).toEqual(['/blog/1', '/blog/2', '/blog/3']);
  expect(selectPaths(['/'], { '/': largePage })).toEqual(['/']);
});

test('many top-level directories are one pattern', () => {
  expect(selectPaths(listPaths(50, (index) => `/module${index}/index.html`))).toHaveLength(3);
});

test('the rest of a pattern is selected only if a sample gained links', () => {
  expect(selectPaths(blogPaths, sampledBlog)).toEqual([]);
  expect(selectPaths(blogPaths, { ...sampledBlog, '/blog/1': { ...SAMPLED, hasNewLinks: 1 } })).toEqual(
    blogPaths.slice(3),
  );
});

test('a page is selected for a missing anchor, and not for a fragment that needs no element', () => {
  const linkedFragments: [number, Set<string>][] = [
    [3, new Set(['top', 'intro'])],
    [4, new Set(['comments'])],
  ];
  expect(selectPaths(blogPaths, sampledBlog, linkedFragments)).toEqual(['/blog/4']);
});
