import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createMessageCodec, readQueueKey } from '../../src/cluster/message-codec.js';

const KEY = 'a key that is long enough';
const createReports = (body, title) => [
  { kind: 'result', index: 0, result: { body, head: { title }, page: undefined } },
];

test.each([KEY, undefined])('a message survives encoding and decoding, with the key %s', async (key) => {
  const [sender, receiver] = await Promise.all([createMessageCodec('run', key), createMessageCodec('run', key)]);
  const expectRoundTrip = (body, title) => {
    expect(receiver.decode('reports', sender.encode('reports', createReports(body, title)))).toEqual(
      createReports(body, title),
    );
  };
  fc.assert(fc.property(fc.uint8Array(), fc.string({ unit: 'binary' }), expectRoundTrip), { seed: 1 });
});

test('an encrypted message decodes only if it is unaltered and its kind, run id and key match', async () => {
  const codec = await createMessageCodec('run', KEY);
  const encrypted = codec.encode('requests', []);
  const altered = [...encrypted.keys()].map((alteredIndex) =>
    encrypted.map((byte, index) => (index === alteredIndex ? byte ^ 1 : byte)),
  );
  expect(codec.decode('requests', encrypted)).toEqual([]);
  for (const bytes of [...altered, encrypted.subarray(0, 5)]) expect(codec.decode('requests', bytes)).toBeUndefined();
  expect(codec.decode('reports', encrypted)).toBeUndefined();
  expect((await createMessageCodec('other', KEY)).decode('requests', encrypted)).toBeUndefined();
  expect((await createMessageCodec('run', `${KEY}!`)).decode('requests', encrypted)).toBeUndefined();
});

test('an empty key counts as unset, and a short key is rejected', () => {
  expect(readQueueKey({ LINKLEDGER_QUEUE_KEY: '' })).toBeUndefined();
  expect(() => readQueueKey({ LINKLEDGER_QUEUE_KEY: 'short' })).toThrow('at least 16 characters');
});
