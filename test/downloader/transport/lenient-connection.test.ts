import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LenientResponseParser } from '../../../src/downloader/transport/lenient-connection.js';

const SEEDED = { seed: 1, numRuns: 500 };
const packetSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const bytes = fc.string({ unit: fc.nat(255).map((code) => String.fromCharCode(code)), minLength: 1 });

/** Returns the parser's events for `response`, delivered in packets of `sizes` bytes and followed by a close. */
function parseResponse(response: string, sizes: number[]) {
  const events = { heads: [], body: '', terminalEvents: [] };
  const listener = {
    onHeaders: (status, headers) => events.heads.push({ status, location: headers.location }),
    onData(chunk) {
      events.body += chunk.toString('latin1');
    },
    onEnd: () => events.terminalEvents.push('complete'),
    onError: (error) => events.terminalEvents.push(error.code),
  };
  const parser = new LenientResponseParser(listener, true);
  for (let start = 0, index = 0; start < response.length; start += sizes[index++ % sizes.length]) {
    parser.write(Buffer.from(response.slice(start, start + sizes[index % sizes.length]), 'latin1'));
  }
  parser.end();
  return events;
}

test('a response parses the same with any syntax variant, framing and packet sizes', () => {
  const responseVariant = fc.record({
    status: fc.constantFrom(200, 301, 404, 999),
    eol: fc.constantFrom('\r\n', '\n'),
    prefix: fc.constantFrom('', '\r\n', 'HTTP/1.1 100 Continue\r\nLocation: /b\r\n\r\n'),
    location: fc.constantFrom('Location: /a', 'LOCATION :/a ', 'location:\r\n\t/a'),
    framing: fc.constantFrom('length', 'chunks', 'close'),
    fragments: fc.array(bytes),
  });
  fc.assert(
    fc.property(responseVariant, packetSizes, ({ status, eol, prefix, location, framing, fragments }, sizes) => {
      const body = fragments.join('');
      const chunks = fragments.map((fragment) => `${fragment.length.toString(16)};a=b${eol}${fragment}${eol}`).join('');
      const framedBody = {
        length: `Content-Length: ${body.length}${eol}Content-Length: ${body.length}${eol}${eol}${body}extra`,
        chunks: `Content-Length: 1${eol}Transfer-Encoding: Chunked${eol}${eol}${chunks}0${eol}${eol}`,
        close: `${eol}${body}`,
      }[framing];
      expect(parseResponse(`${prefix}HTTP/1.1 ${status}${eol}${location}${eol}${framedBody}`, sizes)).toEqual({
        heads: [{ status, location: '/a' }],
        body,
        terminalEvents: ['complete'],
      });
    }),
    SEEDED,
  );
});

test('arbitrary bytes produce at most one head and exactly one terminal event', () => {
  const fragment = fc.oneof(
    bytes,
    fc.constantFrom('HTTP/1.1 200', '\r\n', '\n\n', 'Transfer-Encoding: chunked\n', 'Content-Length: ', '-1', '3'),
  );
  fc.assert(
    fc.property(
      fc.constantFrom('', 'HTTP/1.0 200 OK\n'),
      fc.array(fragment),
      packetSizes,
      (start, fragments, sizes) => {
        const { heads, terminalEvents } = parseResponse(start + fragments.join(''), sizes);
        expect(heads.length).toBeLessThan(2);
        expect(terminalEvents).toHaveLength(1);
      },
    ),
    SEEDED,
  );
});

test('a head above the size limit fails with HEAD_TOO_LARGE', () => {
  expect(parseResponse(`HTTP/1.1 200 OK\n${'A: b\n'.repeat(60_000)}`, [4096]).terminalEvents).toEqual([
    'HEAD_TOO_LARGE',
  ]);
});
