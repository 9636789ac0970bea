import { KeyObject, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';
import { createTempDirectory } from './program.js';

const DAY_MS = 86_400_000;
const CURVE = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const RSA = { name: 'RSASSA-PKCS1-v1_5', modulusLength: 2048, publicExponent: Uint8Array.of(1, 0, 1), hash: 'SHA-256' };

interface CertificateOptions {
  /** Subject alternative names. Without them it is a CA certificate. */
  names?: string[];
  /** Without an issuer it is self-signed. */
  issuer?: { subject: string; signingKey: CryptoKey };
  issuerUrl?: string | string[];
  commonName?: string;
  /** A certificate whose subject and keys it shares, as a renewal or a cross-signature does. */
  reissues?: { subject: string; keys: CryptoKeyPair };
  /** Start and end of the validity period, in days from now. */
  days?: [number, number];
  isRsa?: boolean;
}

/** Creates a certificate. The result's `key` and `cert` are TLS server options. */
export async function createCertificate({
  names,
  issuer,
  issuerUrl,
  commonName,
  reissues,
  days = [-1, 30],
  isRsa,
}: CertificateOptions = {}) {
  const keys = reissues?.keys ?? (await crypto.subtle.generateKey(isRsa ? RSA : CURVE, true, ['sign', 'verify']));
  const subject = reissues?.subject ?? `CN=${commonName ?? randomUUID()}`;
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subject ?? subject,
    notBefore: new Date(Date.now() + days[0] * DAY_MS),
    notAfter: new Date(Date.now() + days[1] * DAY_MS),
    publicKey: keys.publicKey,
    signingKey: issuer?.signingKey ?? keys.privateKey,
    signingAlgorithm: CURVE,
    extensions: [
      new x509.BasicConstraintsExtension(!names, undefined, true),
      names?.length &&
        new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }))),
      issuerUrl && new x509.AuthorityInfoAccessExtension({ caIssuers: [issuerUrl].flat() }),
    ].filter(Boolean),
  });
  return {
    subject,
    keys,
    signingKey: keys.privateKey,
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }),
    cert: `${certificate.toString('pem')}\n`,
    der: Buffer.from(certificate.rawData),
  };
}

export function writePemFile({ cert }: { cert: string }): string {
  const path = join(createTempDirectory(), 'roots.pem');
  writeFileSync(path, cert);
  return path;
}
