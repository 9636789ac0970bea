import { describe, expect, it } from 'vitest';
import { DumpParser } from '../../../src/parsers/sql-dump/dump-parser.js';
import { createSeededRandom } from '../../support/seeded-random.js';

/** Parses `text` in chunks of `chunkLength`. Each row is its table's name followed by its values. */
function parseDump(text: string, chunkLength = text.length) {
  const rows: string[][] = [];
  const columns: (readonly string[])[] = [];
  const parser = new DumpParser((row) => {
    rows.push([row.table.name, ...Array.from({ length: row.valueCount }, (_, index) => row.getValue(index))]);
    columns.push(row.table.columns);
  });
  for (let start = 0; start < text.length; start += chunkLength) parser.write(text.slice(start, start + chunkLength));
  return { isComplete: parser.end(), rows, columns };
}

const POSTGRES_HEADER = 'SET standard_conforming_strings = on;\n';

describe('DumpParser', () => {
  it.each([
    ['several rows', "INSERT INTO `t` VALUES (1,'a'),\n(2,NULL);", ['1', 'a'], ['2', '']],
    ['backslash escapes', String.raw`INSERT INTO t VALUES ('it\'s\n','\\','a''b');`, ["it's\n", '\\', "a'b"]],
    ['SQL syntax in a string', "INSERT IGNORE INTO t VALUES ('),(; -- /*');", ['),(; -- /*']],
    ['double quotes', 'REPLACE INTO t VALUES ("a\\"b");', ['a"b']],
    ['binary values', "INSERT INTO t VALUES (0x612e6a7067,_binary 'b',X'63',_binary 0x64);", ['a.jpg', 'b', 'c', 'd']],
    ['comments with quotes', "# it's\n-- it's\n/*!40101 ' */;\nINSERT INTO t VALUES ('a');", ['a']],
    ['a warning before a statement', 'mysqldump: [Warning] Using a password\nINSERT INTO t VALUES (1);', ['1']],
    ['a column named value', "INSERT INTO db.t (id, value) VALUES (1, 'a');", ['1', 'a']],
    [
      'standard strings',
      `${POSTGRES_HEADER}INSERT INTO public."T" VALUES ('a\\', E'\\'', 'b'::text);`,
      ['a\\', "'", 'b'],
    ],
    ['a function body', `${POSTGRES_HEADER}CREATE FUNCTION f() AS $x$ ' $x$;\nINSERT INTO t VALUES (1);`, ['1']],
    [
      'a COPY block',
      `${POSTGRES_HEADER}\\restrict it's\nCOPY public.t (a, b) FROM stdin;\r\nit's\\tx\t\\N\r\n\\\\x61\t\r\n\\.\r\n`,
      ["it's\tx", ''],
      ['a', ''],
    ],
  ])('reads %s', (_, text, ...expectedRows) => {
    const expected = { isComplete: true, rows: expectedRows.map((values) => ['t', ...values]) };
    expect(parseDump(text)).toMatchObject(expected);
    expect(parseDump(text, 1)).toMatchObject(expected);
  });

  it('takes the column names from CREATE TABLE', () => {
    const definition = "`ID` decimal(9,2), `key` enum('a','b'), PRIMARY KEY (`ID`), KEY `k` (`key`)";
    const { columns } = parseDump(`CREATE TABLE IF NOT EXISTS t (${definition});INSERT INTO t VALUES (1,'a');`);
    expect(columns.at(-1)).toEqual(['id', 'key']);
  });

  it('reports the strings of other statements', () => {
    expect(parseDump("UPDATE t SET a = 'x.png';").rows).toEqual([['', 'x.png']]);
  });

  it.each([
    ['in a string', "INSERT INTO t VALUES ('a"],
    ['between rows', "INSERT INTO t VALUES ('a'),"],
    ['in a COPY block', `${POSTGRES_HEADER}COPY t (a) FROM stdin;\n1\n`],
    ['between the statements of mysqldump', '-- MySQL dump 10.13\nINSERT INTO t VALUES (1);\n'],
    ['between the statements of pg_dump', '--\n-- PostgreSQL database dump\n--\nINSERT INTO t VALUES (1);\n'],
  ])('detects truncation %s', (_, text) => {
    expect(parseDump(text).isComplete).toBe(false);
  });

  it('returns random values unchanged, wherever the chunks end', () => {
    const random = createSeededRandom('sql dump');
    const pieces = ["'", '"', '\\', '\n', '\t', ',', '(', ')', ';', '--', '/*', '#', '$$', 'é', 'VALUES', ' '];
    const createValue = () => Array.from({ length: random.below(30) }, () => random.pick(pieces)).join('');
    for (let iteration = 0; iteration < 50; iteration++) {
      const values = Array.from({ length: 6 }, createValue);
      const mysqlValues = values.map((value) => `'${value.replace(/['"\\]/g, '\\$&').replaceAll('\n', '\\n')}'`);
      const standardValues = values.map((value) => `'${value.replaceAll("'", "''")}'`);
      const fields = values.map((value) => JSON.stringify(value).slice(1, -1));
      for (const text of [
        `INSERT INTO t VALUES (${mysqlValues});`,
        `${POSTGRES_HEADER}INSERT INTO t VALUES (${standardValues});`,
        `${POSTGRES_HEADER}COPY t FROM stdin;\n${fields.join('\t')}\n\\.\n`,
      ]) {
        expect(parseDump(text, 1 + random.below(100)).rows).toEqual([['t', ...values]]);
      }
    }
  });
});
