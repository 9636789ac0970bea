import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { maskPasswords, maskSecrets } from '../../src/util/redaction.js';

describe('masking passwords', () => {
  it.each([
    ['https://ann:secret@example.test/a', 'https://ann:***@example.test/a'],
    ['ann:secret@example.test', 'ann:***@example.test'],
    ['ftp://ann:se@cr/et@example.test/@me', 'ftp://ann:***@example.test/@me'],
    ['https://ann:two words@example.test', 'https://ann:***@example.test'],
    ['http://ann:1234 secret@example.test/a', 'http://ann:***@example.test/a'],
    ['http://ann.lee:1234 secret@example.test', 'http://ann.lee:***@example.test'],
    ['http://ann: secret@example.test', 'http://ann:***@example.test'],
    ['see http://ann lee:two words@example.test', 'see http://ann lee:***@example.test'],
    ['http://ann:two\nlines@example.test', 'http://ann:***@example.test'],
    ['http://ann:a@b c@example.test', 'http://ann:***@example.test'],
    ['https://a.test/?u=ftp%3A%2F%2Fann%3Asecret%40b.test', 'https://a.test/?u=ftp%3A%2F%2Fann%3A***%40b.test'],
    ['ftp://ann:a/b c@example.test', 'ftp://ann:***@example.test'],
    ['ftp://ann%3Asecret@example.test', 'ftp://***@example.test'],
    ['ftp://ann@corp:secret@example.test', 'ftp://ann@corp:***@example.test'],
    ['sftp://deploy@example.test/www', 'sftp://deploy@example.test/www'],
    ['Set smtp://user:password@host:587.', 'Set smtp://user:password@host:587.'],
    ['smtp://user:password@host.test', 'smtp://user:***@host.test'],
    ['https://token@example.test', 'https://***@example.test'],
    ['see http://a:b@x.test and http://c:d@y.test', 'see http://a:***@x.test and http://c:***@y.test'],
  ])('turns %s into %s', (text, masked) => {
    expect(maskPasswords(text)).toBe(masked);
  });

  it.each([
    'ann@example.test',
    'mailto:ann@example.test',
    'https://example.test\nContact: ann@example.test',
    'see http://example.test:8080 or ask ann@example.test',
    'https://example.test/?token=abc',
    'https://example.test:8080/@ann',
    'https://example.test/map/@1.5,2.5',
    'https://example.test/?mail=ann@example.test',
  ])('leaves %s alone', (text) => {
    expect(maskPasswords(text)).toBe(text);
  });

  it('hides a password whatever punctuation it contains', () => {
    // Two slashes begin another URL.
    const punctuation = fc.string({ unit: fc.constantFrom(...'ab1:@#?%!$&,;=', '/a') });
    fc.assert(
      fc.property(fc.constantFrom('https://', 'sftp://', '//', ''), punctuation, (scheme, middle) => {
        expect(maskPasswords(`${scheme}ann:SEC${middle}RET@example.test/a`)).not.toMatch(/SEC|RET/);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});

describe('masking secrets', () => {
  it.each([
    ['https://ann:pw@a.test/?token=abc&page=2', 'https://ann:***@a.test/?token=***&page=2'],
    ['/a?X-Amz-Signature=abc&X-Amz-Expires=60', '/a?X-Amz-Signature=***&X-Amz-Expires=60'],
    ['/a?apiKey=abc&user[password]=def#access_token=ghi', '/a?apiKey=***&user[password]=***#access_token=***'],
    ['/a;jsessionid=abc?sig=def', '/a;jsessionid=***?sig=***'],
    ['/a?code=0123456789abcdef', '/a?code=***'],
    ['/a?t=eyJhbGci.eyJzdWIi.c2ln', '/a?t=***'],
    ['/a?next=/b?token=abc', '/a?next=/b?token=***'],
    ['/a?next=%2Fb%3Ftoken%3Dabc%26page%3D2', '/a?next=%2Fb%3Ftoken%3D***%26page%3D2'],
    ['It redirects to /a?key=abc. Retry.', 'It redirects to /a?key=***. Retry.'],
    ['{"url":"/a?key=abc","status":200}', '{"url":"/a?key=***","status":200}'],
  ])('turns %s into %s', (text, masked) => {
    expect(maskSecrets(text)).toBe(masked);
  });

  it('keeps ordinary parameters', () => {
    const url = 'https://a.test/?code=US&keyword=token&author=ann&monkey=1&design=2&state=open';
    expect(maskSecrets(url)).toBe(url);
  });
});
