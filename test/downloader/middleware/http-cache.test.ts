import { expect, test } from 'vitest';
import { createHttpCacheMiddleware, HttpCache } from '../../../src/downloader/middleware/http-cache.js';

test('a cache entry has the stored JSON keys, and a 304 restores the response from it', async () => {
  const head = { title: 'Home', heading: 'Welcome', refreshUrl: '', isScriptShell: true };
  const headers = { etag: '"1"', 'content-type': 'text/html', 'x-robots-tag': 'noindex' };
  const content = { status: 200, headers, head, extracted: { price: '5' } };
  const findLatest = () => ({ headers: { etag: '"1"' }, cacheEntry: entryJson, read: () => 'stored page' });
  const cache = new HttpCache({ findLatest }, '.', []);
  const entryJson = cache.createCacheEntry({ ...content, body: Buffer.from('abc') });

  expect(JSON.parse(entryJson)).toEqual({
    recipe: expect.any(String),
    contentType: 'text/html',
    robotsTag: 'noindex',
    head,
    extracted: { price: '5' },
    bytes: 3,
  });
  const request = { url: new URL('http://a.test/'), method: 'GET', headers: [], bodyMode: 'page' };
  const result = await createHttpCacheMiddleware(cache)(request, async (conditionalRequest) => {
    expect(conditionalRequest.headers).toEqual(['if-none-match', '"1"']);
    return { kind: 'response', status: 304, headers: { 'x-robots-tag': 'noindex' } };
  });
  expect(result).toMatchObject({ ...content, page: 'stored page' });
});
