/** A number is encoded as a uint32, a bigint as a uint64, and a Buffer as a length-prefixed string (RFC 4251). */
export type Field = number | bigint | Buffer;

/** Four times OpenSSH's limit. Text that a login script prints decodes to a much greater length. */
const MAX_PACKET_BYTES = 2 ** 20;

/** Reads a packet's fields in order. Reading past its end throws. */
export class Packet {
  readonly type: number;
  readonly #body: Buffer;
  #offset = 1;

  constructor(body: Buffer) {
    this.#body = body;
    this.type = body.readUInt8();
  }

  get isAtEnd(): boolean {
    return this.#offset === this.#body.length;
  }

  readUint32(): number {
    return this.#consumeBytes(4).readUInt32BE();
  }

  readUint64(): number {
    return Number(this.#consumeBytes(8).readBigUInt64BE());
  }

  /** Reads a length-prefixed string. */
  readBytes(): Buffer {
    return this.#consumeBytes(this.readUint32());
  }

  #consumeBytes(byteCount: number): Buffer {
    const start = this.#offset;
    this.#offset += byteCount;
    if (this.#offset > this.#body.length) throw new Error('an SFTP packet ended early');
    return this.#body.subarray(start, this.#offset);
  }
}

/** Encodes a packet: its length, `type` and `fields`. */
export function encodePacket(type: number, fields: readonly Field[]): Buffer {
  return encodeField(Buffer.concat([Buffer.of(type), ...fields.map(encodeField)]));
}

/** Encodes `field` in the SSH wire format. */
export function encodeField(field: Field): Buffer {
  if (Buffer.isBuffer(field)) return Buffer.concat([encodeField(field.length), field]);
  const bytes = Buffer.alloc(typeof field === 'bigint' ? 8 : 4);
  if (typeof field === 'bigint') bytes.writeBigUInt64BE(field);
  else bytes.writeUInt32BE(field);
  return bytes;
}

/** Returns a function that takes a stream's chunks and calls `onPacket` for each complete packet. */
export function createPacketParser(onPacket: (packet: Packet) => void): (chunk: Buffer) => void {
  let buffered: Buffer = Buffer.alloc(0);
  return (chunk) => {
    buffered = Buffer.concat([buffered, chunk]);
    while (buffered.length >= 4) {
      const end = 4 + buffered.readUInt32BE();
      if (end > MAX_PACKET_BYTES) throw new Error('the response is not SFTP; a login script may be printing text');
      if (buffered.length < end) return;
      onPacket(new Packet(buffered.subarray(4, end)));
      buffered = buffered.subarray(end);
    }
  };
}
