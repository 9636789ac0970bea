import { createECDH, randomBytes } from 'node:crypto';
import { connect } from 'node:net';
import { CERTIFICATE_SUFFIX } from './host-certificate.js';
import { encodeField, encodePacket, type Field, Packet } from './protocol.js';

const MESSAGE_TYPE = { kexInit: 20, ecdhInit: 30, ecdhReply: 31 };
const BLOCK_SIZE = 8;
const MIN_PADDING_BYTES = 4;
const MAX_RESPONSE_BYTES = 2 ** 18;
const KEY_EXCHANGES = ['curve25519-sha256', 'curve25519-sha256@libssh.org', 'ecdh-sha2-nistp256'];
const CIPHERS = 'chacha20-poly1305@openssh.com,aes128-gcm@openssh.com,aes256-gcm@openssh.com,aes128-ctr,aes256-ctr';
const MACS = 'hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com,hmac-sha2-256,hmac-sha2-512';

/**
 * Returns the host certificate that an SSH server presents for one of `keyAlgorithms`; undefined if it has none.
 * Rejects if no connection can be made.
 *
 * ssh2 cannot negotiate certificates, so this starts a key exchange of its own, as `ssh-keyscan -c` does, and closes it
 * before any encryption. The result needs no authentication: its signature is verified separately, and the real
 * session proves that the server holds the certified key.
 */
export async function fetchHostCertificate(
  { host, port }: { host: string; port: number },
  keyAlgorithms: readonly string[],
  timeoutMs: number,
): Promise<Buffer | undefined> {
  const socket = connect({ host, port, noDelay: true });
  const timer = setTimeout(() => socket.destroy(new Error(`no key exchange within ${timeoutMs} ms`)), timeoutMs);
  socket.write('SSH-2.0-linkledger\r\n');
  let hasSentKexInit = false;
  try {
    for await (const packet of readPackets(socket)) {
      if (packet.type === MESSAGE_TYPE.ecdhReply) return packet.readBytes();
      if (packet.type !== MESSAGE_TYPE.kexInit) continue;
      const [_cookie, offeredExchanges] = [
        [packet.readUint64(), packet.readUint64()],
        packet.readBytes().toString().split(','),
      ];
      const offeredKeys = packet.readBytes().toString().split(',');
      const keyExchange = KEY_EXCHANGES.find((name) => offeredExchanges.includes(name));
      const algorithms = keyAlgorithms.map((name) => name + CERTIFICATE_SUFFIX);
      const algorithm = algorithms.find((name) => offeredKeys.includes(name));
      if (!keyExchange || !algorithm || hasSentKexInit) return undefined;
      hasSentKexInit = true;
      const nameLists = [keyExchange, algorithm, CIPHERS, CIPHERS, MACS, MACS, 'none', 'none', '', ''];
      const cookie = [randomBytes(8).readBigUInt64BE(), randomBytes(8).readBigUInt64BE()];
      // The five zero bytes are first_kex_packet_follows and a reserved field.
      const fields = [...cookie, ...nameLists.map((names) => Buffer.from(names))];
      socket.write(encodeTransportPacket(MESSAGE_TYPE.kexInit, fields, Buffer.alloc(5)));
      const publicKey = keyExchange.startsWith('curve25519')
        ? randomBytes(32)
        : createECDH('prime256v1').generateKeys();
      socket.write(encodeTransportPacket(MESSAGE_TYPE.ecdhInit, [publicKey]));
    }
    return undefined;
  } finally {
    clearTimeout(timer);
    socket.destroy();
  }
}

/** Yields the unencrypted binary packets (RFC 4253, section 6) that follow the server's identification line. */
async function* readPackets(chunks: AsyncIterable<Buffer>): AsyncGenerator<Packet> {
  let received = Buffer.alloc(0);
  let offset: number | undefined;
  for await (const chunk of chunks) {
    received = Buffer.concat([received, chunk]);
    if (received.length > MAX_RESPONSE_BYTES) return;
    offset ??= /^(?:[^\n]*\n)*?SSH-[^\n]*\n/.exec(received.toString('latin1'))?.[0].length;
    while (offset !== undefined && offset + 4 < received.length) {
      const end = offset + 4 + received.readUInt32BE(offset);
      if (end > received.length) break;
      yield new Packet(received.subarray(offset + 5, end - received.readUInt8(offset + 4)));
      offset = end;
    }
  }
}

function encodeTransportPacket(type: number, fields: readonly Field[], trailer = Buffer.alloc(0)): Buffer {
  const payload = Buffer.concat([encodePacket(type, fields).subarray(4), trailer]);
  const unalignedBytes = (5 + payload.length + MIN_PADDING_BYTES) % BLOCK_SIZE;
  const paddingLength = MIN_PADDING_BYTES + ((BLOCK_SIZE - unalignedBytes) % BLOCK_SIZE);
  return encodeField(Buffer.concat([Buffer.of(paddingLength), payload, Buffer.alloc(paddingLength)]));
}
