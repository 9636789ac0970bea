import { expect, test } from 'vitest';
import { getRuleHeaders } from '../../src/model/header-rules.js';

test("a request gets its host's headers in input order, without reading the rules of other hosts", () => {
  let readCount = 0;
  const otherHostRule = {
    get host() {
      readCount++;
      return 'other.test';
    },
    name: 'x-other',
    value: '0',
  };
  const rules = [
    { host: 'site.test:443', name: 'x-port', value: '1' },
    otherHostRule,
    { name: 'x-all', value: '2' },
    { host: 'site.test', name: 'x-host', value: '3' },
  ];
  const getHeaders = () => getRuleHeaders(rules, new URL('https://site.test/'), false);

  expect(getHeaders()).toEqual(['x-port', '1', 'x-all', '2', 'x-host', '3']);
  readCount = 0;
  getHeaders();
  expect(readCount).toBe(0);
});
