import ssh2 from 'ssh2';
import { matchesWildcardParts } from '../../util/wildcard.js';
import { encodeField, Packet } from './protocol.js';

// OpenSSH host certificates, as PROTOCOL.certkeys specifies them.

export const CERTIFICATE_SUFFIX = '-cert-v01@openssh.com';
const HOST_CERTIFICATE_TYPE = 2;
/** The number of length-prefixed fields in a public key, after its type. */
const KEY_FIELD_COUNTS = new Map([
  ['ssh-ed25519', 1],
  ['ecdsa-sha2-nistp256', 2],
  ['ecdsa-sha2-nistp384', 2],
  ['ecdsa-sha2-nistp521', 2],
  ['ssh-rsa', 2],
]);
/** OpenSSH's default CASignatureAlgorithms, which exclude SHA-1, with the digest of each. */
const SIGNATURE_DIGESTS = new Map([
  ['ssh-ed25519', undefined],
  ['ecdsa-sha2-nistp256', 'sha256'],
  ['ecdsa-sha2-nistp384', 'sha384'],
  ['ecdsa-sha2-nistp521', 'sha512'],
  ['rsa-sha2-256', 'sha256'],
  ['rsa-sha2-512', 'sha512'],
]);

export interface HostCertificate {
  /** The certified public key, in the SSH wire format. */
  readonly hostKey: Buffer;
  readonly authorityKey: Buffer;
}

/**
 * Returns the keys of `certificate` if it is a host certificate for `host`, is valid now, and is signed by its
 * `authorityKey`; otherwise undefined. The caller decides whether that authority is trusted.
 */
export function verifyHostCertificate(certificate: Buffer, host: string): HostCertificate | undefined {
  try {
    const reader = createReader(certificate);
    const certificateType = reader.readBytes().toString();
    const keyType = certificateType.slice(0, -CERTIFICATE_SUFFIX.length);
    const fieldCount = KEY_FIELD_COUNTS.get(keyType);
    if (!fieldCount || !certificateType.endsWith(CERTIFICATE_SUFFIX)) return undefined;
    const [_nonce, ...keyFields] = Array.from({ length: 1 + fieldCount }, () => reader.readBytes());
    const [_serial, type, _keyId] = [reader.readUint64(), reader.readUint32(), reader.readBytes()];
    const principals = readStrings(reader.readBytes());
    const [validAfter, validBefore] = [reader.readUint64(), reader.readUint64()];
    const [criticalOptions, _extensions, _reserved] = [reader.readBytes(), reader.readBytes(), reader.readBytes()];
    const [authorityKey, signature] = [reader.readBytes(), reader.readBytes()];
    const nowSeconds = Date.now() / 1000;
    const isValid =
      reader.isAtEnd &&
      type === HOST_CERTIFICATE_TYPE &&
      criticalOptions.length === 0 &&
      nowSeconds >= validAfter &&
      nowSeconds < validBefore &&
      (principals.length === 0 || principals.some((principal) => matchesHostPattern(principal, host))) &&
      verifySignature(certificate.subarray(0, -signature.length - 4), signature, authorityKey);
    const hostKey = Buffer.concat([Buffer.from(keyType), ...keyFields].map(encodeField));
    return isValid ? { hostKey, authorityKey } : undefined;
  } catch {
    // A field ends outside the certificate.
    return undefined;
  }
}

/** Matches an OpenSSH host pattern, in which `*` is any text and `?` any character. ASCII letter case is ignored. */
export function matchesHostPattern(pattern: string, host: string): boolean {
  const toLowerAscii = (text: string) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  return matchesWildcardParts(toLowerAscii(host), toLowerAscii(pattern).split('*'), '?');
}

/** Returns the type that a public key in the SSH wire format starts with; empty if it is malformed. */
export function getKeyType(key: Buffer): string {
  return key.length < 4 ? '' : key.toString('latin1', 4, Math.min(key.length, 4 + key.readUInt32BE()));
}

function verifySignature(signedData: Buffer, signature: Buffer, authorityKey: Buffer): boolean {
  const reader = createReader(signature);
  const [algorithm, signatureBytes] = [reader.readBytes().toString(), reader.readBytes()];
  const keyType = getKeyType(authorityKey);
  if (!SIGNATURE_DIGESTS.has(algorithm) || keyType !== algorithm.replace(/^rsa-.*/, 'ssh-rsa')) return false;
  const parsedKey = ssh2.utils.parseKey(`${keyType} ${authorityKey.toString('base64')}`);
  if (parsedKey instanceof Error) return false;
  const encoded = algorithm.startsWith('ecdsa') ? encodeEcdsaSignature(signatureBytes) : signatureBytes;
  // `verify` returns an Error for a malformed signature.
  return parsedKey.verify(signedData, encoded, SIGNATURE_DIGESTS.get(algorithm)) === true;
}

/** Converts the two mpints of an SSH signature to a DER sequence of integers. */
function encodeEcdsaSignature(signature: Buffer): Buffer {
  const reader = createReader(signature);
  const integers = [reader.readBytes(), reader.readBytes()].flatMap((value) => [Buffer.of(0x02, value.length), value]);
  const body = Buffer.concat(integers);
  return Buffer.concat([Buffer.of(0x30, ...(body.length < 0x80 ? [] : [0x81]), body.length), body]);
}

function readStrings(bytes: Buffer): string[] {
  const reader = createReader(bytes);
  const strings: string[] = [];
  while (!reader.isAtEnd) strings.push(reader.readBytes().toString());
  return strings;
}

/** A Packet starts with a type byte, which these structures lack. */
function createReader(bytes: Buffer): Packet {
  return new Packet(Buffer.concat([Buffer.of(0), bytes]));
}
