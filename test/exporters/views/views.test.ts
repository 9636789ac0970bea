import { describe, expect, onTestFinished, test } from 'vitest';
import { VIEWS } from '../../../src/exporters/views/views.js';
import { check, crawl } from '../../../src/index.js';
import { readLedger } from '../../../src/storage/ledger.js';
import { html, redirect, startSite } from '../../support/http-server.js';
import { createTempDirectory } from '../../support/program.js';
import { createListLedger } from '../ledger-fixtures.js';

const createViewReader =
  (db) =>
  (name, query = {}) =>
    VIEWS[name].read(db, 1, VIEWS[name].query.parse(query));

describe('a list', () => {
  const notFound = { verdict: 'broken', reason: 'http_error', status: 404 };
  const createLedger = () =>
    createListLedger(
      ['name', 'url'],
      [
        [['Ann', 'http://c.test/'], { title: 'zebra' }],
        [['Bob', 'http://b.test/'], notFound],
        [['Cy', 'http://a.test/'], { title: 'Apple at 100%' }],
        [['Di', 'http://d.test/']],
      ],
    );

  test.each([
    [{}, [1, 2, 3, 4], 4],
    [{ offset: '1', limit: '2' }, [2, 3], 4],
    [{ offset: '9' }, [], 4],
    [{ order: 'desc' }, [4, 3, 2, 1], 4],
    [{ sort: 'url' }, [3, 2, 1, 4], 4],
    [{ sort: 'verdict' }, [2, 1, 3, 4], 4],
    [{ sort: 'title' }, [3, 1, 2, 4], 4],
    [{ sort: 'status', order: 'desc' }, [2, 1, 3, 4], 4],
    [{ sort: 'in_links' }, [1, 2, 3, 4], 4],
    [{ verdict: 'broken' }, [2], 1],
    [{ verdict: 'pending,broken' }, [2, 4], 2],
    [{ verdict: 'pending,broken', limit: '1', count: 'false' }, [2], 1],
    [{ verdict: 'broken', count: 'false' }, [2], 1],
    [{ search: 'test', offset: '1', limit: '2', order: 'desc', count: 'false' }, [3, 2], 3],
    [{ search: 'test', limit: '1', sort: 'url', count: 'false' }, [3], 4],
    [{ search: 'ZEBRA' }, [1], 1],
    [{ search: 'bob' }, [2], 1],
    [{ search: '%' }, [3], 1],
    [{ search: "'; --" }, [], 0],
  ])('is paged, sorted and filtered by %j', (query, ids, total) => {
    const page = createViewReader(createLedger().db)('results', query);
    expect([page.rows.map(({ id }) => id), page.total]).toEqual([ids, total]);
  });

  test('returns a row with its cells, and throws for an unknown id', () => {
    const readView = createViewReader(createLedger().db);
    expect(readView('row', { id: '2' })).toMatchObject({
      row: {
        ...notFound,
        url: 'http://b.test/',
        cells: ['Bob', 'http://b.test/'],
        robots_ok: true,
        redirect_chain: [],
      },
      columns: ['name', 'url'],
    });
    expect(() => readView('row', { id: '5' })).toThrow('no such row');
  });

  test('includes results that are stored after a sort order was cached', async () => {
    const { db, addResult } = createLedger();
    const countBroken = () => createViewReader(db)('results', { verdict: 'broken' }).total;
    expect(countBroken()).toBe(1);
    addResult(4, 'http://d.test/', notFound);
    db.exec('UPDATE runs SET elapsed_ms = elapsed_ms + 1');
    await expect.poll(countBroken, { timeout: 20_000 }).toBe(2);
  });

  test('rejects an unknown verdict or sort key', () => {
    expect(VIEWS.results.query.safeParse({ verdict: 'fine' }).success).toBe(false);
    expect(VIEWS.results.query.safeParse({ sort: 'url; DROP TABLE runs' }).success).toBe(false);
  });
});

test('a crawl has rows, inbound and outbound links, a graph, issues and a sitemap', async () => {
  const { origin } = await startSite({
    '/': html('Home', '/a', '/gone', '/old'),
    '/a': html('', '/', '/gone'),
    '/old': redirect('/a', 301),
  });
  const out = createTempDirectory();
  await crawl(origin, { out }).finish();
  const db = readLedger(out);
  onTestFinished(() => void db.close());
  const readView = createViewReader(db);
  const getPaths = (rows) => rows.map(({ url }) => url.slice(origin.length));

  const { rows } = readView('results');
  expect(getPaths(rows)).toEqual(['/', '/a', '/gone', '/old']);
  expect(rows[3]).toMatchObject({ redirect_chain: [{ url: `${origin}/old`, status: 301 }], internal: true, depth: 1 });
  expect(getPaths(readView('results', { sort: 'in_links', order: 'desc', limit: '1' }).rows)).toEqual(['/gone']);

  const { linked_from: referrers } = readView('row', { url: `${origin}/gone` });
  expect(referrers).toEqual(
    [0, 1].map((index) => ({
      id: rows[index].id,
      url: rows[index].url,
      verdict: 'ok',
      text: '/gone',
      links: [{ text: '/gone', element: 'a' }],
    })),
  );
  expect(getPaths(readView('row', { id: referrers[1].id }).links_to)).toEqual(['/gone', '/']);

  const graph = readView('graph');
  expect(graph).toMatchObject({ total: 4, sampling: 1 });
  expect(graph.nodes).toContainEqual([rows[2].id, `${origin}/gone`, 'broken', 2, true]);
  const [, base, targets] = graph.links.find(([source]) => source === rows[1].id);
  expect(targets.map((target) => base + target)).toEqual([rows[0].id, rows[2].id]);

  expect(readView('issues', { kind: 'missing_title' })).toMatchObject({ total: 1, rows: [{ url: `${origin}/a` }] });
  expect(getPaths(readView('sitemap').rows)).toEqual(['/', '/a']);
});

test('changes are paged across their kinds, in the order of changes.csv', async () => {
  const pages = { '/a': 200, '/b': 200, '/c': 404 };
  const { origin } = await startSite(pages);
  const out = createTempDirectory();
  const runCheck = (...names) =>
    check(
      names.map((name) => `${origin}/${name}`),
      { out },
    ).finish();
  await runCheck('a', 'b', 'c');
  Object.assign(pages, { '/a': 404, '/b': 404, '/c': 200 });
  await runCheck('a', 'b', 'c', 'd');
  const db = readLedger(out);
  onTestFinished(() => void db.close());
  const readPage = (query) => VIEWS.changes.read(db, 2, VIEWS.changes.query.parse(query));

  const all = readPage({}).rows;
  expect(all.map(({ change, url }) => `${change} ${url.at(-1)}`)).toEqual(['broke a', 'broke b', 'healed c', 'new d']);
  for (const offset of [0, 1, 2, 3, 4])
    expect(readPage({ offset, limit: 2 })).toEqual({ total: 4, rows: all.slice(offset, offset + 2) });
  expect(readPage({ kind: 'healed' })).toEqual({ total: 1, rows: [all[2]] });
});

test('report.html lists the most severe rows first, and escapes text that could close its script element', async () => {
  const title = '</script><!--';
  const rows = Array.from({ length: 2100 }, (_, index) => [[`http://a.test/${index}`], { title }]);
  rows.push(
    [['n/a'], { verdict: 'invalid', reason: 'not_a_url' }],
    [['http://b.test/'], { verdict: 'broken', reason: 'refused' }],
  );
  const { write, read } = createListLedger(['url'], rows);
  await write();
  const data = JSON.parse(/id="report">([^<]*)<\/script>\n$/.exec(read('report.html'))[1]);
  expect(data.rows).toHaveLength(2000);
  expect(data.rows.slice(0, 3)).toMatchObject([{ id: 2102 }, { id: 2101 }, { id: 1, title }]);
  expect(data.summary).toEqual(JSON.parse(read('summary.json')));
});
