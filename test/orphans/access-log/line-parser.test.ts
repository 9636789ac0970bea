import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LogLineParser } from '../../../src/orphans/access-log/line-parser.js';

const TIME_MS = Date.parse('2024-03-05T10:20:30Z');
const EXPECTED = { method: 'GET', target: '/a.pdf?v=1', status: 200, timeMs: TIME_MS, userAgent: 'Agent/1' };
const COMMON = '192.0.2.1 - - [05/Mar/2024:12:20:30 +0200] "GET /a.pdf?v=1 HTTP/1.1" 200 5';
const COMBINED = `${COMMON} "-" "Agent/1"`;

function parseLastLine(text: string) {
  const parser = new LogLineParser();
  return text
    .split('\n')
    .map((line) => parser.parseLine(line))
    .at(-1);
}

describe('LogLineParser', () => {
  it.each(
    Object.entries({
      combined: COMBINED,
      'virtual host and extra fields': `example.com:443 ${COMBINED} "198.51.100.1" 0.002`,
      syslog: `Mar  5 10:20:30 web nginx[12]: ${COMBINED}`,
      'absolute target': COMBINED.replace('/a.pdf', 'https://example.com/a.pdf'),
      IIS:
        '#Fields: date time cs-method cs-uri-stem cs-uri-query cs(User-Agent) sc-status sc-substatus\n' +
        '2024-03-05 10:20:30 GET /a.pdf v=1 Agent/1 200 0',
      CloudFront:
        '#Fields: date time cs-method cs(Host) cs-uri-stem sc-status cs(User-Agent) cs-uri-query\n' +
        '2024-03-05\t10:20:30\tGET\td1.example\t/a.pdf\t200\tAgent/1\tv=1',
      'nginx JSON':
        '{"time_iso8601":"2024-03-05T10:20:30+00:00","request":"GET /a.pdf?v=1 HTTP/2.0","status":"200","http_user_agent":"Agent/1"}',
      Caddy: `{"ts":${TIME_MS / 1000},"request":{"method":"GET","uri":"/a.pdf?v=1","headers":{"User-Agent":["Agent/1"]}},"status":200}`,
      Traefik:
        '{"DownstreamStatus":200,"RequestMethod":"GET","RequestPath":"/a.pdf?v=1","StartUTC":"2024-03-05T10:20:30Z","request_User-Agent":"Agent/1"}',
      Cloudflare: `{"ClientRequestMethod":"GET","ClientRequestURI":"/a.pdf?v=1","ClientRequestUserAgent":"Agent/1","EdgeResponseStatus":200,"EdgeStartTimestamp":${TIME_MS}000000}`,
      Docker: JSON.stringify({ log: `${COMBINED}\n`, stream: 'stdout' }),
    }),
  )('parses %s', (_, text) => {
    expect(parseLastLine(text)).toEqual(EXPECTED);
  });

  it('parses the common format, which has no User-Agent', () => {
    expect(parseLastLine(COMMON)).toEqual({ ...EXPECTED, userAgent: undefined });
  });

  it('decodes the escapes of Apache and nginx', () => {
    const line = COMBINED.replace('a.pdf?v=1', String.raw`\xc3\xBC \"b\".pdf`);
    expect(parseLastLine(line)).toMatchObject({ target: '/%c3%BC "b".pdf', status: 200 });
  });

  it('ignores a request without a path', () => {
    for (const request of ['-', 'OPTIONS * HTTP/1.0', String.raw`\x16\x03\x01`]) {
      expect(parseLastLine(COMBINED.replace('GET /a.pdf?v=1 HTTP/1.1', request))).toBe('ignored');
    }
  });

  it('gives no status for a request in an unknown format', () => {
    expect(parseLastLine('10:20 | GET /a.pdf | ok')).toMatchObject({ target: '/a.pdf', status: undefined });
    expect(parseLastLine('id,url')).toBeUndefined();
  });

  it('returns only targets that start with a slash, however a line is damaged', () => {
    const property = fc.property(fc.nat(COMBINED.length), fc.nat(20), fc.string(), (start, length, text) => {
      const request = parseLastLine(COMBINED.slice(0, start) + text + COMBINED.slice(start + length));
      return typeof request !== 'object' || request.target.startsWith('/');
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});
