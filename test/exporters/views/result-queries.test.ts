import { describe, expect, test } from 'vitest';
import { VIEWS } from '../../../src/exporters/views/views.js';
import { createSearchMatcher } from '../../../src/model/table-columns.js';
import { createListLedger } from '../ledger-fixtures.js';

const readView = (db, name, query = {}) => VIEWS[name].read(db, 1, VIEWS[name].query.parse(query));
const getIds = (rows) => rows.map(({ id }) => id);

describe('a list with its own, computed and extracted columns', () => {
  const extractName = `it's "a.b"`;
  const createLedger = () =>
    createListLedger(
      ['name', 'stock', 'target', 'url'],
      [
        [
          ['Émilie', '10', 'http://new.test/', 'http://c.test/?utm_source=x'],
          { extracted: { [extractName]: 'Zürich' } },
        ],
        [['say "hi", C:\\', '9', '', 'http://b.test/'], { verdict: 'broken', reason: 'refused', status: null }],
        [['İzmir', 'none', '', 'http://a.test/'], { title: 'Straße', extracted: { [extractName]: 'Bern' } }],
        [['ΟΔΟΣ', '', '', 'http://d.test/']],
      ],
      { expectColumn: 'target', extract: [{ name: extractName, selector: 'p' }] },
    );

  test.each([
    ['cell-1', 'asc', [2, 1, 3, 4]],
    ['cell-1', 'desc', [3, 1, 2, 4]],
    ['extract-0', 'asc', [3, 1, 2, 4]],
    ['clean_url', 'desc', [1, 3, 2, 4]],
    ['redirect_check', 'asc', [1, 2, 3, 4]],
    ['cell-9', 'asc', [1, 2, 3, 4]],
  ])('is sorted by %s %s', (sort, order, ids) => {
    expect(getIds(readView(createLedger().db, 'results', { sort, order }).rows)).toEqual(ids);
  });

  test.each([
    ['éMILIE', [1]],
    ['E\u0301milie', [1]],
    ['ZÜRICH', [1]],
    ['izmir', [3]],
    ['STRASSE', [3]],
    ['οδος', [4]],
    ['"hi", c:\\', [2]],
    ['","', []],
    ['connection REFUSED', [2]],
    ['pending', [4]],
    ['no_redirect', [1]],
    ['3', [3]],
  ])('is searched for %s alike in SQL and in a report', (search, ids) => {
    const { db } = createLedger();
    const { columns } = readView(db, 'columns');
    const query = { search, columns: columns.map(({ key }) => key).join() };
    expect(getIds(readView(db, 'results', query).rows)).toEqual(ids);
    expect(getIds(readView(db, 'results').rows.filter(createSearchMatcher(search, columns)))).toEqual(ids);
  });
});

test('the top of each sort order of a long list continues into its later pages', () => {
  const rows = Array.from({ length: 6000 }, (_, index) => [
    [String(index), index % 400 ? '' : 'rare', `http://a.test/${index}`],
    index % 10 ? { title: index % 7 ? `Title ${index % 13}` : '', status: index % 99 ? 200 : 203 } : undefined,
  ]);
  const { db } = createListLedger(['id', 'note', 'url'], rows);
  const filters = ['title', 'status', 'verdict', 'url', 'cell-0', 'cell-1'].flatMap((sort) => [
    { sort },
    { sort, order: 'desc' },
  ]);
  for (const filter of [...filters, { sort: 'title', verdict: 'ok' }]) {
    const [top, later] = [0, 1].map((offset) => readView(db, 'results', { ...filter, offset, limit: 1000 }));
    expect(getIds(top.rows).slice(1), JSON.stringify(filter)).toEqual(getIds(later.rows).slice(0, -1));
    expect([top.total, later.total]).toEqual(Array(2).fill('verdict' in filter ? 5400 : 6000));
  }
});

test('clean_url is that of results.csv', async () => {
  const paths = ['', '#top', '?gclid=1&page=2', 'a;jsessionid=1', '(S(abcdefghijklmnopqrstuvwx))/a'];
  const ledger = createListLedger(
    ['url'],
    paths.map((path) => [[`http://a.test/${path}`], { finalUrl: `http://a.test/${path.replace('#top', '')}` }]),
  );
  await ledger.write();
  const getCleanUrls = (rows) => rows.map((row) => row.clean_url);
  expect(getCleanUrls(readView(ledger.db, 'results').rows)).toEqual(getCleanUrls(ledger.rows('results.csv')));
});
