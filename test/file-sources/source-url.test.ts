import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { getSourcePassword, parseSource } from '../../src/file-sources/source-url.js';
import { UsageError } from '../../src/util/errors.js';

test.each([
  ['ftp://host.test', { kind: 'ftp', port: 21, user: '', root: '', display: 'ftp://host.test' }],
  [
    ' SFTP://me@Host.test/my site//#1/ ',
    { port: 22, root: '/my site/#1', display: 'sftp://me@host.test/my%20site/%231' },
  ],
  ['ftpes://me@mail.test:pw@[::1]:990/', { kind: 'ftps', host: '::1', port: 990, user: 'me@mail.test' }],
  ['public/@scope', { kind: 'local', root: resolve('public/@scope') }],
  ['file:///srv/a:b@c', { kind: 'local', root: '/srv/a:b@c' }],
])('parses the source %s', (input, expected) => expect(parseSource(input)).toMatchObject(expected));

test.each([
  ['a#b?c@d:e', 'a#b?c@d:e'],
  ['a%2Fb', 'a/b'],
  ['100%', '100%'],
])('parses the password %s and omits it from the location', (rawPassword, password) => {
  const input = `ftp://me:${rawPassword}@host.test/www`;
  expect(getSourcePassword(input)).toBe(password);
  expect(parseSource(input)).toEqual(parseSource('ftp://me@host.test/www'));
});

test.each([
  'ftp://me:hunter2/x@host.test',
  'ftp://me:12/hunter2@host.test',
  'ftp://me:hunter2',
  'ftp://me%3Ahunter2@host.test',
  'sftp://me;password=hunter2@host.test',
  'ftp://me@host.test/?password=hunter2',
  'ftp://me:hunter2@host.test:99999',
  'ftp:/me:hunter2@host.test',
  'ftp//me:hunter2@host.test',
  'https://me:hunter2@host.test',
  'me:hunter2/x@host.test',
  'me@host.test:/www',
  ' ',
])('rejects %s without quoting it', (input) => {
  expect(() => parseSource(input)).toThrow(UsageError);
  expect(() => parseSource(input)).not.toThrow('hunter2');
});
