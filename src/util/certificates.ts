import { X509Certificate } from 'node:crypto';
import type { AsnType } from 'asn1js';
import { UsageError } from './errors.js';
import { readText } from './text-file.js';

/** Returns the PEM text of `--ca-file`. Throws UsageError if `path` holds no certificate. */
export async function readCaFile(path: string): Promise<string> {
  const text = await readText(path, '--ca-file');
  if (parseCertificate(Buffer.from(text))) return text;
  throw new UsageError(`--ca-file needs certificates in PEM form, and ${path} holds none that can be read.`);
}

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Parses one certificate in DER or PEM form. Returns undefined if `bytes` holds none. */
export function parseCertificate(bytes: Buffer | string | undefined): X509Certificate | undefined {
  try {
    return bytes ? new X509Certificate(bytes) : undefined;
  } catch {
    return undefined;
  }
}

/** Parses every certificate in the PEM `text`, and skips those that are malformed. */
export function parsePemBundle(text: string): X509Certificate[] {
  return (text.match(PEM_CERTIFICATE) ?? []).flatMap((pem) => parseCertificate(pem) ?? []);
}

export function isSelfIssued(certificate: X509Certificate): boolean {
  return certificate.subject === certificate.issuer || certificate.checkIssued(certificate);
}

export function isWithinValidity({ validFrom, validTo }: X509Certificate): boolean {
  const now = Date.now();
  return Date.parse(validFrom) <= now && now <= Date.parse(validTo);
}

/** Returns the HTTP URLs in the caIssuers entries of the Authority Information Access extension. */
export function listIssuerUrls({ infoAccess }: X509Certificate): string[] {
  return infoAccess?.match(/(?<=^CA Issuers - URI:)http\S+/gm) ?? [];
}

/**
 * Returns the `candidates` that have a valid path to one of `roots`, each subject and key once, by its shortest path.
 * OpenSSL takes the first issuer that matches and never backtracks, so it must be given no other certificate.
 */
export function selectIntermediates(candidates: X509Certificate[], roots: X509Certificate[]): X509Certificate[] {
  const usable = candidates.filter((candidate) => !isSelfIssued(candidate) && isWithinValidity(candidate));
  const reached = roots.filter(isWithinValidity);
  const rootCount = reached.length;
  // Breadth-first: the loop also visits the certificates that it appends.
  for (const issuer of reached) {
    for (const candidate of usable) {
      const isIssued = candidate.checkIssued(issuer) && candidate.verify(issuer.publicKey);
      if (isIssued && !reached.some((other) => isSameAuthority(candidate, other))) reached.push(candidate);
    }
  }
  return reached.slice(rootCount);
}

function isSameAuthority(one: X509Certificate, other: X509Certificate): boolean {
  return one.subject === other.subject && one.publicKey.equals(other.publicKey);
}

const PEM_CMS_MESSAGE = /-----BEGIN (?:PKCS7|CMS)-----([^-]+)-----END/;
/** The tag class of `[0]`, as asn1js numbers it. */
const CONTEXT_SPECIFIC = 3;

/**
 * Parses the body of a caIssuers URL: one DER certificate or a certs-only CMS message (RFC 5280, section 4.2.2.1), or
 * the PEM form of either. Returns an empty array for any other `bytes`.
 */
export async function parseIssuerFile(bytes: Buffer): Promise<X509Certificate[]> {
  const text = bytes.toString('latin1');
  const bundle = parsePemBundle(text);
  if (bundle.length > 0) return bundle;
  const certificate = parseCertificate(bytes);
  if (certificate) return [certificate];
  const base64 = PEM_CMS_MESSAGE.exec(text)?.[1];
  return parseCmsCertificates(base64 ? Buffer.from(base64, 'base64') : bytes);
}

/** Reads ContentInfo.content, which is SignedData, and then SignedData.certificates (RFC 5652, section 5.1). */
async function parseCmsCertificates(bytes: Buffer): Promise<X509Certificate[]> {
  const { Constructed, fromBER } = await import('asn1js');
  const listChildren = (node: AsnType | undefined): AsnType[] =>
    node instanceof Constructed ? node.valueBlock.value : [];
  const findTagZero = (node: AsnType | undefined) =>
    listChildren(node).find(({ idBlock }) => idBlock.tagClass === CONTEXT_SPECIFIC && idBlock.tagNumber === 0);
  try {
    const [signedData] = listChildren(findTagZero(fromBER(bytes).result));
    const nodes = listChildren(findTagZero(signedData));
    return nodes.flatMap((node) => parseCertificate(Buffer.from(node.valueBeforeDecodeView)) ?? []);
  } catch {
    // asn1js throws on some malformed strings and times.
    return [];
  }
}
