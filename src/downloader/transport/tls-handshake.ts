import type { X509Certificate } from 'node:crypto';
import { isIP, type Socket } from 'node:net';
import {
  checkServerIdentity,
  connect,
  type DetailedPeerCertificate,
  type PeerCertificate,
  type SecureContext,
  TLSSocket,
} from 'node:tls';
import { isSelfIssued, isWithinValidity, listIssuerUrls } from '../../util/certificates.js';
import { createCodedError, getErrorCode } from '../../util/errors.js';

/** The server of a TLS connection, and how to connect to it. */
export interface TlsPeer {
  host: string;
  context: SecureContext;
  /** False for a host in `--insecure`. */
  shouldVerify: boolean;
  /** HTTP/1.1 costs less, so HTTP/2 is offered only to a server that has refused HTTP/1.1. */
  offersHttp2?: boolean;
}

/** OpenSSL's codes for defects that another path from the same leaf may not have. */
export const CERTIFICATION_PATH_ERROR =
  /SELF_SIGNED|^UNABLE_TO_|^CERT_(?:HAS_EXPIRED|NOT_YET_VALID|SIGNATURE_FAILURE)$/;
const MAX_CHAIN_LENGTH = 16;

/** A certificate failed verification. `code` is the error code of OpenSSL or Node. */
export class CertificateError extends Error {
  readonly code: string;
  /** As the server sent it, leaf first. */
  readonly chain: X509Certificate[];

  constructor(code: string, chain: X509Certificate[]) {
    super(code);
    this.code = code;
    this.chain = chain;
  }

  /** Identifies the leaf after a hostname mismatch, or else the root. Hosts that share it have the same value. */
  get certificateId(): string | undefined {
    if (this.code === 'ERR_TLS_CERT_ALTNAME_INVALID') return this.chain[0]?.fingerprint256;
    const lastCertificate = this.chain.at(-1);
    return (
      lastCertificate &&
      (isSelfIssued(lastCertificate) ? lastCertificate.fingerprint256 : JSON.stringify(lastCertificate.issuer))
    );
  }

  /** Whether the leaf may verify through a downloaded issuer, or through another choice among those in `chain`. */
  get mayHaveAlternativePath(): boolean {
    const [leaf] = this.chain;
    if (!leaf || !CERTIFICATION_PATH_ERROR.test(this.code) || !isWithinValidity(leaf) || isSelfIssued(leaf)) {
      return false;
    }
    const subjects = new Set(this.chain.map(({ subject }) => subject));
    return (
      subjects.size < this.chain.length || this.chain.some((certificate) => listIssuerUrls(certificate).length > 0)
    );
  }
}

/** Starts TLS over `target.socket` or a new connection. Only `completeHandshake` authenticates the server. */
export function startTls(
  target: { socket: Socket } | { host: string; port: number },
  { host, context, offersHttp2 }: TlsPeer,
): TLSSocket {
  return connect({
    ...target,
    servername: isIP(host) ? '' : host.replace(/\.$/, ''),
    // Without a server name, Node would check the certificate against the IP address of the socket.
    checkServerIdentity: (_, certificate) => checkHostName(host, certificate),
    secureContext: context,
    ALPNProtocols: offersHttp2 ? ['h2', 'http/1.1'] : ['http/1.1'],
    // `completeHandshake` rejects the certificate instead, while its chain can still be read.
    rejectUnauthorized: false,
  });
}

/**
 * Resolves to `socket` when its handshake has completed and the certificate is accepted.
 *
 * @throws CertificateError if verification fails, or an error with a `code` if the handshake does.
 */
export function completeHandshake(socket: TLSSocket, { shouldVerify }: TlsPeer): Promise<TLSSocket> {
  return new Promise((resolve, reject) => {
    // To check the hostname, Node serializes the whole chain, at a quarter of a handshake's cost, but uses only the leaf.
    socket.getPeerCertificate = () => getLeafCertificate(socket);
    socket.on('error', (error) =>
      reject(requiresClientCertificate(socket, error) ? createCodedError('CERTIFICATE_REQUIRED') : error),
    );
    const onClose = () => reject(createCodedError('ECONNRESET'));
    socket.on('close', onClose).once('secureConnect', () => {
      socket.off('close', onClose);
      if (socket.authorized || !shouldVerify) return resolve(socket);
      reject(new CertificateError(String(socket.authorizationError), readPeerChain(socket)));
      socket.destroy();
    });
  });
}

/** Before TLS 1.3 there is no alert for this, so it is inferred from a failure after the server's certificate. */
function requiresClientCertificate(socket: TLSSocket, error: Error): boolean {
  return (
    /ALERT_(HANDSHAKE_FAILURE|BAD_CERTIFICATE)/.test(getErrorCode(error)) &&
    getLeafCertificate(socket)?.raw !== undefined
  );
}

/** Unlike Node, browsers ignore the common name, and any wildcard that is only part of a label. */
function checkHostName(host: string, certificate: PeerCertificate): Error | undefined {
  const subjectaltname = certificate.subjectaltname?.replace(/DNS:(?!\*\.)[\w-]*\*/g, 'DNS:invalid.');
  return checkServerIdentity(host, { subject: {}, subjectaltname } as PeerCertificate);
}

/** Node links these in the order in which the server sent them, whether or not one issued another. */
function readPeerChain(socket: TLSSocket): X509Certificate[] {
  const chain: X509Certificate[] = [];
  let certificate = socket.getPeerX509Certificate();
  for (; certificate && chain.length < MAX_CHAIN_LENGTH; certificate = certificate.issuerCertificate) {
    chain.push(certificate);
  }
  return chain;
}

function getLeafCertificate(socket: TLSSocket): DetailedPeerCertificate {
  return TLSSocket.prototype.getPeerCertificate.call(socket, false) as DetailedPeerCertificate;
}
