import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createPacketParser, encodePacket, type Packet } from '../../../src/file-sources/sftp/protocol.js';

test('packets parse identically at any chunk size, and reading past the end of one throws', () => {
  const packet = fc.tuple(fc.nat(255), fc.nat(), fc.uint8Array().map(Buffer.from));
  const property = fc.property(fc.array(packet), fc.integer({ min: 1, max: 40 }), (packets, chunkSize) => {
    const stream = Buffer.concat(packets.map(([type, ...fields]) => encodePacket(type, fields)));
    const parsedPackets = [];
    const parseChunk = createPacketParser((parsed: Packet) => {
      parsedPackets.push([parsed.type, parsed.readUint32(), parsed.readBytes()]);
      expect(() => parsed.readUint32()).toThrow('ended early');
    });
    for (let offset = 0; offset < stream.length; offset += chunkSize)
      parseChunk(stream.subarray(offset, offset + chunkSize));
    expect(parsedPackets).toEqual(packets);
  });
  fc.assert(property, { seed: 1 });
});
