import { expect, test } from 'vitest';
import * as protocol from '../../src/cluster/protocol.js';

test('the Redis names through which two versions detect their mismatch are stable', () => {
  const manifest = { version: '1.0.0', isEncrypted: true, encodedSettings: Buffer.from('abc') };
  const manifestFields = { version: '1.0.0', sealing: 'sealed', settings: 'YWJj' };
  const rejection = { workerName: 'host/1', reason: 'mismatch' };
  const rejectionJson = '{"worker":"host/1","reason":"mismatch"}';

  expect([protocol.RUNS_KEY, protocol.QUEUE_NAME]).toEqual(['linkledger:runs', 'orders']);
  expect(protocol.getRedisKeys('id')).toEqual({
    prefix: 'linkledger:id',
    manifest: 'linkledger:id:terms',
    reportStream: 'linkledger:id:inbox',
    presenceChannel: 'linkledger:id:presence',
  });
  expect(protocol.getSuspensionField('id')).toBe('rest:id');
  expect(protocol.STREAM_FIELDS.rejection).toBe('refusal');
  expect(protocol.serializeManifest(manifest)).toEqual(manifestFields);
  expect(protocol.serializeManifest({ ...manifest, isEncrypted: false }).sealing).toBe('open');
  expect(protocol.parseManifest(manifestFields)).toEqual(manifest);
  expect(protocol.serializeRejection(rejection)).toBe(rejectionJson);
  expect(protocol.parseRejection(rejectionJson)).toEqual(rejection);
});
