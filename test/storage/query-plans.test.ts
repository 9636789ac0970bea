import { expect, test, vi } from 'vitest';
import { SiteUrlStore } from '../../src/storage/site-urls.js';
import { createSiteLedger } from '../exporters/ledger-fixtures.js';

test('no export query scans all the sites of a run for each URL', async () => {
  const { db, write } = createSiteLedger('https://example.test/', [{ url: 'https://example.test/' }]);
  const prepare = vi.spyOn(db, 'prepare');
  await write({ formats: ['links'], finishedAt: Date.now() });
  const queries = prepare.mock.calls.map(([sql]) => sql).filter((sql) => /\bmembers\b/.test(sql));

  const isQuadratic = (sql) => {
    const plan = db.prepare(`EXPLAIN QUERY PLAN ${sql.replace(/\?|@\w+/g, '1')}`).all();
    const correlatedIds = plan.filter(({ detail }) => detail.startsWith('CORRELATED')).map(({ id }) => id);
    return plan.some(
      ({ parent, detail }) => correlatedIds.includes(parent) && /^SEARCH sites .*\(run=\?\)/.test(detail),
    );
  };
  expect(queries.length).toBeGreaterThan(5);
  expect(queries.filter(isQuadratic)).toEqual([]);
});

test('finding the sites that accept a URL does not scan all that discovered it', () => {
  const { db } = createSiteLedger('https://example.test/', []);
  const prepare = vi.spyOn(db, 'prepare');
  new SiteUrlStore(db, 1, { beforeCommit() {} });
  const [query] = prepare.mock.calls.find(([sql]) => sql.startsWith('SELECT site_id FROM'));

  expect(db.prepare(`EXPLAIN QUERY PLAN ${query}`).all(1, 1)).toMatchObject([
    { detail: expect.stringContaining('(address_id=? AND admitted=? AND site_id>?)') },
  ]);
});
