import { expect, test, vi } from 'vitest';
import { PromiseCache } from '../../src/util/promise-cache.js';

test('concurrent and later callers of one key share one load', async () => {
  const cache = new PromiseCache({ maxSize: 10 });
  const load = vi.fn(async () => 'value');
  const pending = [cache.get('key', load), cache.get('key', load)];

  expect(cache.getLoaded('key')).toBeUndefined();
  expect([...(await Promise.all(pending)), await cache.get('key', load)]).toEqual(['value', 'value', 'value']);
  expect(cache.getLoaded('key')).toBe('value');
  expect(load).toHaveBeenCalledOnce();
});

test('a rejected load, a TTL of 0 and a key deleted while loading are not cached', async () => {
  const cache = new PromiseCache({ maxSize: 10, getTtlMs: (value) => (value === 'transient' ? 0 : 60_000) });
  await expect(cache.get('rejected', () => Promise.reject(new Error('failed')))).rejects.toThrow('failed');
  await cache.get('expired', async () => 'transient');
  const pending = cache.get('deleted', async () => 'old');
  cache.delete('deleted');
  expect(await pending).toBe('old');

  for (const key of ['rejected', 'expired', 'deleted']) expect(await cache.get(key, async () => 'new')).toBe('new');
});

test('the size of loaded values evicts the least recently used', async () => {
  const cache = new PromiseCache<string>({ maxSize: 10, getSize: ({ length }) => length });
  await cache.get('first', async () => '123456');
  await cache.get('second', async () => '123456');

  expect([cache.getLoaded('first'), cache.getLoaded('second')]).toEqual([undefined, '123456']);
});
