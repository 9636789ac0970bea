import { isProtocolError } from '../downloader/middleware/retry.js';
import type { NetworkError } from '../model/http.js';
import type { Classification } from '../model/result.js';
import { MAX_BACKOFF_MS } from '../scheduler/host-throttle.js';
import type { ProtocolError } from '../util/errors.js';
import { createBroken, createUnverified } from './classifications.js';

const UNTRUSTED_CERTIFICATE_CODE = /SELF_SIGNED|^UNABLE_TO_|^CERT_|^INVALID_(CA|PURPOSE)|PATH_LENGTH|^ERROR_IN_CERT/;
/** OpenSSL is stricter here than some browsers, or than browsers were when the site was last maintained. */
const LEGACY_TLS_CODE =
  /KEY_TOO_SMALL|MD_TOO_WEAK|UNSAFE_LEGACY|UNSUPPORTED_PROTOCOL|PROTOCOL_VERSION|WRONG_SIGNATURE_TYPE|UNSPECIFIED/;
/** A system error, such as ECONNRESET, is no evidence about the TLS handshake that it interrupted. */
const CONNECTION_LOST_CODE = /^(?!EPROTO$)E[A-Z]+$|UND_ERR_SOCKET|UNEXPECTED_EOF/;

const PROTOCOL_ERROR_DESCRIPTIONS: Record<Exclude<ProtocolError, 'UNSUPPORTED_CODING'>, string> = {
  CONFLICTING_LOCATION: 'conflicting Location headers',
  CONFLICTING_CONTENT_LENGTH: 'conflicting Content-Length headers',
  CONFLICTING_CONTENT_DISPOSITION: 'conflicting Content-Disposition headers',
  NUL_IN_HEADER: 'a NUL byte in a header',
  INVALID_CHUNKED_ENCODING: 'invalid chunked encoding',
  CONTENT_DECODING_FAILED: 'a body that does not match its Content-Encoding',
};

/** Classifies a request for `url` that failed with `error`, without an HTTP response. */
export function classifyNetworkError(error: NetworkError, url: URL): Classification {
  const { stage, code, timeoutMs, hadResponded } = error;
  const { host, hostname } = url;
  if (code === 'PRIVATE_ADDRESS') {
    const hint =
      stage === 'dns'
        ? 'a public URL may lead to one only with --allow-private'
        : 'a worker needs --allow-private to connect to it';
    return { verdict: 'skipped', reason: 'private_address', detail: `${hostname} has a private IP address; ${hint}.` };
  }
  if (code === 'RATE_LIMITED') {
    return createUnverified('rate_limited', `${host} requires a backoff of more than ${MAX_BACKOFF_MS / 1000} s.`);
  }
  if (code === 'TIMEOUT' && stage !== 'dns') {
    const limit = timeoutMs === undefined ? 'the timeout' : `${timeoutMs / 1000} s`;
    return createUnverified('timeout', `No response from ${host} within ${limit}.`);
  }
  // In TLS 1.3 this alert follows the handshake, so its stage is not `tls`.
  if (/CERTIFICATE_REQUIRED/.test(code)) {
    return createUnverified('login_required', `${host} requires a client certificate.`);
  }
  if (code === 'NAME_BLOCKED') {
    return createUnverified('dns_failure', `A DNS filter on this network blocks ${hostname}.`);
  }
  if (code === 'RESOLVER_UNVERIFIED') {
    const detail = `The DNS resolver returns NXDOMAIN for ${hostname} and also for its public suffix, so the resolver may be faulty.`;
    return createUnverified('dns_failure', detail);
  }
  if (hadResponded) {
    const detail = `${host} responded earlier and is now unreachable (${code}), so it may have banned this client.`;
    return createUnverified('unreachable', detail);
  }

  if (stage === 'dns') {
    return code === 'NO_SUCH_HOST'
      ? createBroken('no_such_host', `DNS has no IP address for ${hostname}.`)
      : createUnverified('dns_failure', `The DNS lookup of ${hostname} failed (${code}).`);
  }
  if (stage === 'connect' && code === 'ECONNREFUSED') return createBroken('refused', `${host} refuses connections.`);
  if (code === 'PROXY_REFUSED_TARGET') {
    return createUnverified('unreachable', `The proxy failed or refused to connect to ${host}.`);
  }
  if (stage === 'tls' && !CONNECTION_LOST_CODE.test(code)) return classifyTlsError(code, host);
  if (isProtocolError(code)) return createBroken('bad_response', `The response from ${host} is not valid HTTP.`);
  const description = stage === 'connect' ? 'cannot be reached' : 'closed the connection without a response';
  return createUnverified('unreachable', `${host} ${description} (${code}).`);
}

/** Classifies a response that browsers refuse, or whose body cannot be decoded. */
export function classifyProtocolError(error: ProtocolError): Classification {
  return error === 'UNSUPPORTED_CODING'
    ? createUnverified('needs_browser', 'The body has an unsupported Content-Encoding, so it was not read.')
    : createBroken('bad_response', `The response has ${PROTOCOL_ERROR_DESCRIPTIONS[error]}, which browsers refuse.`);
}

function classifyTlsError(code: string, host: string): Classification {
  const certificate = `The certificate of ${host}`;
  if (code === 'CERT_HAS_EXPIRED') return createBroken('tls_expired', `${certificate} has expired.`);
  if (code === 'CERT_NOT_YET_VALID') return createBroken('tls_expired', `${certificate} is not valid yet.`);
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return createBroken('tls_wrong_host', `${certificate} is for another hostname, or has no subjectAltName.`);
  }
  if (code === 'INCOMPLETE_CHAIN') {
    const detail = `${host} omits a valid intermediate certificate, which could not be downloaded.`;
    return createUnverified('incomplete_chain', detail);
  }
  if (LEGACY_TLS_CODE.test(code)) {
    return createUnverified('legacy_tls', `${host} offers only outdated encryption (${code}).`);
  }
  if (/NO_APPLICATION_PROTOCOL/.test(code)) {
    return createUnverified('unreachable', `${host} offers neither HTTP/1.1 nor HTTP/2.`);
  }
  if (/ACCESS_DENIED/.test(code)) return createUnverified('blocked', `${host} rejected the TLS handshake (${code}).`);
  if (UNTRUSTED_CERTIFICATE_CODE.test(code)) {
    return createBroken('tls_untrusted', `${certificate} is not from a trusted authority (${code}).`);
  }
  return createBroken('tls_failed', `The TLS handshake with ${host} failed (${code}).`);
}
